/* cuBLASLt as a contender. It is loaded when first needed, and only ever timed and compared. */
#pragma once

#include "src/bench/activation.h"
#include "src/bench/cublaslt_api.h"
#include "src/bench/workload.h"

enum { MAX_ALGORITHMS = 8 };

/* Set `gpu` and `library`, and zero the rest. It is reused from problem to problem. */
typedef struct {
    const Gpu *gpu;
    const char *library; /* a name or path for dlopen */

    CublasLt api;
    cublasLtHandle_t handle;
    DeviceBuffer workspace;

    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t weights, activations, addend, output;
    cublasLtMatmulPreference_t preference;
    cublasLtMatmulHeuristicResult_t algorithms[MAX_ALGORITHMS];
    int algorithm_count;

    bool two_kernels; /* the product goes to `sums`, and `activation` finishes it */
    DeviceBuffer sums;
    Activation activation;
} Peer;

/* Asks for the top algorithms. If it fails the problem has no peer, and `err` says why. */
Status peer_prepare(Peer *peer, const Trial *trial, Error *err);
Status peer_launch(const Peer *peer, int algorithm, const Problem *problem, Error *err);

/* Whether it reads the scales in our order, so that its results can be compared with ours. */
static inline bool peer_computes_the_same(const Config *config)
{
    return scaling_preset(config->scaling)->a.scales != PER_BLOCK;
}
