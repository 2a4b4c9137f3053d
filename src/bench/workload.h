/*
 * A problem on the device: a trial's inputs, and a ring of copies of its weights. Each call takes
 * the next copy, so that weights come from DRAM as they do in a real model.
 */
#pragma once

#include "src/bench/gpu.h"
#include "src/check/trial.h"
#include "src/plan/plan.h"

/* What one call must do at the least. */
typedef struct {
    double flops, bytes, weight_bytes;
    double floor_us; /* the time that this takes at an H100's measured rates */
} Work;

/* Set the first three members and zero the rest. It is reused from problem to problem. */
typedef struct {
    const Gpu *gpu;
    size_t rotation_bytes; /* the least that is read before the same weights come again */
    bool skewed;           /* a tenth of the experts draw four fifths of the picks */

    Trial trial;
    Work work;
    DeviceBuffer workspace, ring;
    size_t copy_bytes, copies, next_copy;
    size_t places[TENSOR_COUNT]; /* of the weights, within a copy */
} BenchInputs;

/* A problem that has the config's sizes and no tensors. */
Problem workload_sizes(const Config *config);

/* `plan` is any that was made for the config. */
Status workload_prepare(BenchInputs *w, const Config *config, const Plan *plan, Error *err);

/* Makes the workspace large enough for this kernel too, which may move it. */
Status workload_admit(BenchInputs *w, const sm100emit_kernel *kernel, Error *err);

/* The next call: the same activations and output, and the next copy of the weights. */
Problem workload_next(BenchInputs *w);
void workload_free(BenchInputs *w);
