/* The kernel that follows cuBLASLt where that lacks the epilogue: 16 bytes of output a thread. */
#pragma once

#include "src/base/text.h"
#include "src/bench/gpu.h"
#include "src/runtime/problem.h"

/* Zero has no kernel loaded. */
typedef struct {
    SmallKernel kernel;
    Text ptx;
    bool gated;
} Activation;

/* Loads the config's kernel, unless that is the one loaded already. */
Status activation_prepare(const Gpu *gpu, Activation *activation, const Config *config, Error *err);

/* From dense [batch][M][N] `sums` to the problem's c. */
Status activation_launch(const Gpu *gpu, const Activation *activation, CUdeviceptr sums,
                         const Problem *problem, Error *err);
