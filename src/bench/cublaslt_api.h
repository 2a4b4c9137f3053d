/* The part of cublasLt.h that the benchmark uses. A test holds it against the original. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define CUBLASLT_CONSTANTS(X)                         \
    X(CUBLAS_STATUS_SUCCESS, 0)                       \
    X(CUBLAS_OP_N, 0)                                 \
    X(CUBLAS_OP_T, 1)                                 \
    X(CUBLAS_COMPUTE_32F, 68)                         \
    X(CUDA_R_32F, 0)                                  \
    X(CUDA_R_16F, 2)                                  \
    X(CUDA_R_16BF, 14)                                \
    X(CUDA_R_8F_E4M3, 28)                             \
    X(CUDA_R_8F_E5M2, 29)                             \
    X(CUDA_R_4F_E2M1, 33)                             \
    X(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5)          \
    X(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6) \
    X(CUBLASLT_MATMUL_DESC_TRANSA, 3)                 \
    X(CUBLASLT_MATMUL_DESC_TRANSB, 4)                 \
    X(CUBLASLT_MATMUL_DESC_EPILOGUE, 7)               \
    X(CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8)           \
    X(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, 17)       \
    X(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, 18)       \
    X(CUBLASLT_MATMUL_DESC_FAST_ACCUM, 25)            \
    X(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, 31)          \
    X(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, 32)          \
    X(CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F, 0)     \
    X(CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3, 1)    \
    X(CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0, 2)    \
    X(CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F, 3)  \
    X(CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F, 4)     \
    X(CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F, 5) \
    X(CUBLASLT_EPILOGUE_DEFAULT, 1)                   \
    X(CUBLASLT_EPILOGUE_RELU, 2)                      \
    X(CUBLASLT_EPILOGUE_BIAS, 4)                      \
    X(CUBLASLT_EPILOGUE_GELU, 32)                     \
    X(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)    \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)  \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)  \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)  \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)

/* With cublasLt.h included first, the table below is declared in its types. */
#ifndef CUBLAS_VERSION
#define CUBLASLT_ENUMERATOR(name, value) name = (value),
enum { CUBLASLT_CONSTANTS(CUBLASLT_ENUMERATOR) };

typedef unsigned cublasStatus_t, cublasComputeType_t, cudaDataType;
typedef unsigned cublasLtMatmulDescAttributes_t, cublasLtMatrixLayoutAttribute_t;
typedef unsigned cublasLtMatmulPreferenceAttributes_t;
typedef struct cublasLtContext *cublasLtHandle_t;
typedef struct cublasLtDesc *cublasLtMatmulDesc_t;
typedef struct cublasLtLayout *cublasLtMatrixLayout_t;
typedef struct cublasLtPreference *cublasLtMatmulPreference_t;
typedef struct CUstream_st *cudaStream_t;

typedef struct {
    uint64_t data[8];
} cublasLtMatmulAlgo_t;

typedef struct {
    cublasLtMatmulAlgo_t algo;
    size_t workspaceSize;
    cublasStatus_t state;
    float wavesCount;
    int reserved[4];
} cublasLtMatmulHeuristicResult_t;
#endif

/* X(name without its prefix, parameters). Each returns a cublasStatus_t. */
// clang-format off
#define CUBLASLT_FUNCTIONS(X)                                                                      \
    X(Create, (cublasLtHandle_t *handle))                                                          \
    X(MatmulDescCreate, (cublasLtMatmulDesc_t *desc, cublasComputeType_t compute,                  \
                         cudaDataType scale))                                                      \
    X(MatmulDescDestroy, (cublasLtMatmulDesc_t desc))                                              \
    X(MatmulDescSetAttribute, (cublasLtMatmulDesc_t desc, cublasLtMatmulDescAttributes_t name,     \
                               const void *value, size_t bytes))                                   \
    X(MatrixLayoutCreate, (cublasLtMatrixLayout_t *layout, cudaDataType type, uint64_t rows,       \
                           uint64_t columns, int64_t stride))                                      \
    X(MatrixLayoutDestroy, (cublasLtMatrixLayout_t layout))                                        \
    X(MatrixLayoutSetAttribute, (cublasLtMatrixLayout_t layout,                                    \
                                 cublasLtMatrixLayoutAttribute_t name, const void *value,          \
                                 size_t bytes))                                                    \
    X(MatmulPreferenceCreate, (cublasLtMatmulPreference_t *preference))                            \
    X(MatmulPreferenceDestroy, (cublasLtMatmulPreference_t preference))                            \
    X(MatmulPreferenceSetAttribute, (cublasLtMatmulPreference_t preference,                        \
                                     cublasLtMatmulPreferenceAttributes_t name, const void *value, \
                                     size_t bytes))                                                \
    X(MatmulAlgoGetHeuristic, (cublasLtHandle_t handle, cublasLtMatmulDesc_t desc,                 \
                               cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,                 \
                               cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,                 \
                               cublasLtMatmulPreference_t preference, int capacity,                \
                               cublasLtMatmulHeuristicResult_t *results, int *count))              \
    X(Matmul, (cublasLtHandle_t handle, cublasLtMatmulDesc_t desc, const void *alpha,              \
               const void *a, cublasLtMatrixLayout_t a_layout,                                     \
               const void *b, cublasLtMatrixLayout_t b_layout, const void *beta,                   \
               const void *c, cublasLtMatrixLayout_t c_layout,                                     \
               void *d, cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t *algorithm,    \
               void *workspace, size_t workspace_bytes, cudaStream_t stream))
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration, not an expression
#define CUBLASLT_MEMBER(name, parameters) cublasStatus_t(*name) parameters;

typedef struct {
    CUBLASLT_FUNCTIONS(CUBLASLT_MEMBER)
    const char *(*GetStatusString)(cublasStatus_t status);
} CublasLt;
