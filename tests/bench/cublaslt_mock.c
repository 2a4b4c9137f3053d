/*
 * cuBLASLt for the simulator, whose device addresses are host addresses. It is linked with the real
 * library, which keeps the descriptors and so checks each attribute's size. Only the product is
 * computed here, column-major, as the manual defines it. MOCK_CUBLASLT=wrong or =crash spoils it.
 */
#include <cublasLt.h>
#include <dlfcn.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "src/check/number.h"

enum { ALGORITHMS = 3, UNSUPPORTED_ALGORITHM = 0 };

typedef struct {
    const void *data;
    uint32_t type;
    uint64_t rows, columns;
    int64_t stride, batch_stride;
    int32_t batches, transposed;
    const float *scale;
    int32_t scale_mode;
} Matrix;

#define GET(kind, object, attribute, variable) \
    cublasLt##kind##GetAttribute(object, attribute, (void *)&(variable), sizeof(variable), NULL)
#define GET_LAYOUT(name, variable) \
    GET(MatrixLayout, layout, CUBLASLT_MATRIX_LAYOUT_##name, variable)
#define GET_OPERATION(name, variable) GET(MatmulDesc, desc, CUBLASLT_MATMUL_DESC_##name, variable)

static bool told(const char *fault)
{
    const char *setting = getenv("MOCK_CUBLASLT");
    return setting && !strcmp(setting, fault);
}

static Matrix matrix_of(const void *data, cublasLtMatrixLayout_t layout)
{
    Matrix x = {.data = data};
    GET_LAYOUT(TYPE, x.type);
    GET_LAYOUT(ROWS, x.rows);
    GET_LAYOUT(COLS, x.columns);
    GET_LAYOUT(LD, x.stride);
    GET_LAYOUT(BATCH_COUNT, x.batches);
    GET_LAYOUT(STRIDED_BATCH_OFFSET, x.batch_stride);
    return x;
}

static DataType type_of(const Matrix *x)
{
    if (x->type == CUDA_R_8F_E4M3)
        return TYPE_E4M3;
    return x->type == CUDA_R_16F ? TYPE_F16 : TYPE_BF16;
}

static int64_t place(const Matrix *x, int batch, int64_t row, int64_t column)
{
    int64_t start = batch * x->batch_stride;
    return start + (x->transposed ? row * x->stride + column : column * x->stride + row);
}

static double element(const Matrix *x, int batch, int64_t row, int64_t column)
{
    int64_t at = place(x, batch, row, column);
    bool bytes = type_of(x) == TYPE_E4M3;
    return number_decode(type_of(x),
                         bytes ? ((const uint8_t *)x->data)[at] : ((const uint16_t *)x->data)[at]);
}

static double scale(const Matrix *x, int64_t index)
{
    bool vector = x->scale_mode == CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
    return x->scale ? x->scale[vector ? index : 0] : 1;
}

static double activate(uint32_t epilogue, double x)
{
    if (epilogue & CUBLASLT_EPILOGUE_GELU)
        return x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    return epilogue & CUBLASLT_EPILOGUE_RELU ? fmax(x, 0) : x;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are ours
cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle)
{
    static char context;
    *handle = (cublasLtHandle_t)&context;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t desc,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int capacity,
                                              cublasLtMatmulHeuristicResult_t results[], int *count)
{
    if (!handle || !desc || !a || !b || !c || !d || !preference || capacity < ALGORITHMS)
        return CUBLAS_STATUS_INVALID_VALUE;
    for (*count = 0; *count < ALGORITHMS; ++*count)
        results[*count] = (cublasLtMatmulHeuristicResult_t){.algo.data = {(uint64_t)*count}};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t desc, const void *alpha,
                              const void *a_data, cublasLtMatrixLayout_t a_layout,
                              const void *b_data, cublasLtMatrixLayout_t b_layout, const void *beta,
                              const void *c_data, cublasLtMatrixLayout_t c_layout, void *d_data,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspace_bytes, cudaStream_t stream)
{
    if (told("crash"))
        raise(SIGKILL);
    if (!handle || !workspace || !workspace_bytes || algorithm->data[0] == UNSUPPORTED_ALGORITHM)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    Matrix a = matrix_of(a_data, a_layout), b = matrix_of(b_data, b_layout);
    Matrix c = matrix_of(c_data, c_layout), d = matrix_of(d_data, d_layout);
    Matrix bias = {.type = d.type};
    uint32_t epilogue = 0;
    GET_OPERATION(TRANSA, a.transposed);
    GET_OPERATION(TRANSB, b.transposed);
    GET_OPERATION(A_SCALE_POINTER, a.scale);
    GET_OPERATION(B_SCALE_POINTER, b.scale);
    GET_OPERATION(A_SCALE_MODE, a.scale_mode);
    GET_OPERATION(B_SCALE_MODE, b.scale_mode);
    GET_OPERATION(EPILOGUE, epilogue);
    GET_OPERATION(BIAS_POINTER, bias.data);
    uint64_t depth = a.transposed ? a.rows : a.columns;
    if (depth != (b.transposed ? b.columns : b.rows) ||
        d.rows != (a.transposed ? a.columns : a.rows) ||
        d.columns != (b.transposed ? b.rows : b.columns))
        return CUBLAS_STATUS_INVALID_VALUE;

    /* Results go through the driver, so that the simulator knows them as written. */
    void *driver = dlopen("libsm100emit-sim.so", RTLD_NOW | RTLD_NOLOAD);
    int (*is_capturing)(cudaStream_t, int *) = dlsym(driver, "cuStreamIsCapturing");
    int (*store)(void *, const void *, size_t) = dlsym(driver, "cuMemcpyHtoD_v2");
    int capturing = 0;
    is_capturing(stream, &capturing);
    for (uint64_t at = 0; !capturing && at < d.batches * d.columns * d.rows; at++) {
        int64_t i = (int64_t)(at % d.rows), j = (int64_t)(at / d.rows % d.columns);
        int batch = (int)(at / d.rows / d.columns);
        double sum = 0;
        for (int64_t k = told("wrong") ? (int64_t)depth / 2 : 0; k < (int64_t)depth; k++)
            sum += element(&a, batch, i, k) * element(&b, batch, k, j);
        sum *= *(const float *)alpha * scale(&a, i) * scale(&b, j);
        if (*(const float *)beta != 0)
            sum += *(const float *)beta * element(&c, batch, i, j);
        if (epilogue & CUBLASLT_EPILOGUE_BIAS)
            sum += element(&bias, 0, i, 0);
        uint16_t code = (uint16_t)number_encode(type_of(&d), activate(epilogue, sum));
        store((uint16_t *)d_data + place(&d, batch, i, j), &code, sizeof code);
    }
    return CUBLAS_STATUS_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
