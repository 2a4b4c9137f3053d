/* The constants of cuda.h that are used here, as a list that a test holds against the original. */
#pragma once

#define CUDA_CONSTANTS(X)                                       \
    X(CUDA_SUCCESS, 0)                                          \
    X(CUDA_ERROR_INVALID_VALUE, 1)                              \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                              \
    X(CUDA_ERROR_NOT_INITIALIZED, 3)                            \
    X(CUDA_ERROR_INVALID_CONTEXT, 201)                          \
    X(CUDA_ERROR_INVALID_PTX, 218)                              \
    X(CUDA_ERROR_JIT_COMPILER_NOT_FOUND, 221)                   \
    X(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222)                  \
    X(CUDA_ERROR_NOT_READY, 600)                                \
    X(CUDA_ERROR_CONTEXT_IS_DESTROYED, 709)                     \
    X(CUDA_ERROR_INVALID_CLUSTER_SIZE, 912)                     \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)             \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)         \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)         \
    X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                   \
    X(CU_DEV_RESOURCE_TYPE_SM, 1)                               \
    X(CU_STREAM_NON_BLOCKING, 1)                                \
    X(CU_STREAM_CAPTURE_STATUS_NONE, 0)                         \
    X(CU_STREAM_CAPTURE_MODE_GLOBAL, 0)                         \
    X(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)                   \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                        \
    X(CU_JIT_ERROR_LOG_BUFFER, 5)                               \
    X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                    \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)       \
    X(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 9)    \
    X(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 14)  \
    X(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 4)                 \
    X(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6) \
    X(CU_TENSOR_MAP_DATA_TYPE_UINT8, 0)                         \
    X(CU_TENSOR_MAP_DATA_TYPE_INT32, 3)                         \
    X(CU_TENSOR_MAP_DATA_TYPE_INT64, 5)                         \
    X(CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 6)                       \
    X(CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 7)                       \
    X(CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 9)                      \
    X(CU_TENSOR_MAP_INTERLEAVE_NONE, 0)                         \
    X(CU_TENSOR_MAP_SWIZZLE_NONE, 0)                            \
    X(CU_TENSOR_MAP_SWIZZLE_32B, 1)                             \
    X(CU_TENSOR_MAP_SWIZZLE_64B, 2)                             \
    X(CU_TENSOR_MAP_SWIZZLE_128B, 3)                            \
    X(CU_TENSOR_MAP_L2_PROMOTION_NONE, 0)                       \
    X(CU_TENSOR_MAP_L2_PROMOTION_L2_64B, 1)                     \
    X(CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 2)                    \
    X(CU_TENSOR_MAP_L2_PROMOTION_L2_256B, 3)                    \
    X(CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, 0)
