/*
 * Built twice, with and without the real header first. Both programs must print the same, and with
 * the real header each function must fit its place in the table.
 */
#ifdef REAL_HEADER
#include <cublasLt.h>
#endif
#include <stdio.h>

#include "src/bench/cublaslt_api.h"

#ifdef REAL_HEADER
#define SAME_TYPE(name, parameters)                                                \
    _Static_assert(__builtin_types_compatible_p(__typeof__(((CublasLt *)0)->name), \
                                                __typeof__(&cublasLt##name)),      \
                   "cublasLt" #name " is declared otherwise");
CUBLASLT_FUNCTIONS(SAME_TYPE)
SAME_TYPE(GetStatusString, )
#endif

#define SHOW(value) printf("%s %zu\n", #value, (size_t)(value));
#define SHOW_CONSTANT(name, value) SHOW(name)

int main(void)
{
    CUBLASLT_CONSTANTS(SHOW_CONSTANT)
    SHOW(sizeof(cublasStatus_t))
    SHOW(sizeof(cudaDataType))
    SHOW(sizeof(cublasLtMatmulAlgo_t))
    SHOW(sizeof(cublasLtMatmulHeuristicResult_t))
    SHOW(offsetof(cublasLtMatmulHeuristicResult_t, algo))
    return 0;
}
