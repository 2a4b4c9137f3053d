/* How long a new kernel takes to come by, and to call. */
#pragma once

#include "src/bench/bench.h"

/* Seconds, over the cases. */
typedef struct {
    double median, most;
} Spread;

typedef struct {
    Spread ptx;    /* from the config to its PTX */
    Spread result; /* from the config to a finished launch, through the driver's compiler */
    Spread call;   /* the host's time in sm100emit_run, once that has the kernel */
} Latency;

/* It opens the driver in this process. The caller turns the driver's disk cache off first. */
Status latency_measure(const Method *method, const Cases *cases, Latency *latency, Error *err);
