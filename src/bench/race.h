/*
 * Timing. Each contender is a CUDA graph of many calls, and they take turns, so that all of them
 * meet the same clocks and temperature.
 */
#pragma once

#include "src/bench/gpu.h"

enum { MAX_ROUNDS = 99 };

typedef struct {
    CUgraphExec graph;
    int calls;
    bool retired; /* it takes no more turns, and keeps its time */
    double us;    /* a call, from the last race that it ran in */
} TimedGraph;

/* Zero is ready for use. */
typedef struct {
    CUevent *events;
    int event_count;
} Stopwatch;

/* Captures what `record` puts on the GPU's stream. */
Status race_capture(const Gpu *gpu, Status (*record)(void *context, Error *err), void *context,
                    CUgraphExec *graph, Error *err);
void race_release(const Gpu *gpu, CUgraphExec *graph);

/* Gives each graph a turn in every round and sets its time to the (lower) median. */
Status race_run(const Gpu *gpu, Stopwatch *watch, TimedGraph *const *graphs, int count, int rounds,
                Error *err);

/* The lower median. It sorts the values. */
double median(double *values, int count);
