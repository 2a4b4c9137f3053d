/* The CUDA driver API as a table of functions, filled from libcuda or from the simulator. */
#pragma once

#include <stdbool.h>

#include "src/base/error.h"

/* With cuda.h included first, the table is declared in its types, and a test compares the two. */
#ifndef CUDA_VERSION
#include "src/runtime/cuda_types.h"
#endif

/* X(name, suffix of the exported symbol, parameters). Each returns a CUresult. */
// clang-format off
#define DRIVER_FUNCTIONS(X)                                                                       \
    X(cuInit, , (unsigned flags))                                                                 \
    X(cuDriverGetVersion, , (int *version))                                                       \
    X(cuGetErrorName, , (CUresult result, const char **name))                                     \
    X(cuGetErrorString, , (CUresult result, const char **text))                                   \
    X(cuDeviceGetCount, , (int *count))                                                           \
    X(cuDeviceGet, , (CUdevice *device, int ordinal))                                             \
    X(cuDeviceGetName, , (char *name, int capacity, CUdevice device))                             \
    X(cuDeviceGetAttribute, , (int *value, CUdevice_attribute attribute, CUdevice device))        \
    X(cuDevicePrimaryCtxRetain, , (CUcontext *context, CUdevice device))                          \
    X(cuDevicePrimaryCtxRelease, _v2, (CUdevice device))                                          \
    X(cuCtxGetCurrent, , (CUcontext *context))                                                    \
    X(cuCtxSetCurrent, , (CUcontext context))                                                     \
    X(cuCtxPushCurrent, _v2, (CUcontext context))                                                 \
    X(cuCtxPopCurrent, _v2, (CUcontext *context))                                                 \
    X(cuCtxGetDevice, , (CUdevice *device))                                                       \
    X(cuCtxGetId, , (CUcontext context, unsigned long long *id))                                  \
    X(cuCtxSynchronize, , (void))                                                                 \
    X(cuMemAlloc, _v2, (CUdeviceptr *address, size_t bytes))                                      \
    X(cuMemFree, _v2, (CUdeviceptr address))                                                      \
    X(cuMemGetInfo, _v2, (size_t *available, size_t *total))                                      \
    X(cuPointerGetAttribute, , (void *value, CUpointer_attribute attribute, CUdeviceptr address)) \
    X(cuMemcpyHtoD, _v2, (CUdeviceptr to, const void *from, size_t bytes))                        \
    X(cuMemcpyDtoH, _v2, (void *to, CUdeviceptr from, size_t bytes))                              \
    X(cuMemcpyDtoD, _v2, (CUdeviceptr to, CUdeviceptr from, size_t bytes))                        \
    X(cuMemsetD8, _v2, (CUdeviceptr to, unsigned char value, size_t count))                       \
    X(cuMemsetD8Async, , (CUdeviceptr to, unsigned char value, size_t count, CUstream stream))    \
    X(cuStreamCreate, , (CUstream *stream, unsigned flags))                                       \
    X(cuStreamDestroy, _v2, (CUstream stream))                                                    \
    X(cuStreamGetCtx, , (CUstream stream, CUcontext *context))                                    \
    X(cuStreamIsCapturing, , (CUstream stream, CUstreamCaptureStatus *status))                    \
    X(cuStreamQuery, , (CUstream stream))                                                         \
    X(cuStreamSynchronize, , (CUstream stream))                                                   \
    X(cuEventCreate, , (CUevent *event, unsigned flags))                                          \
    X(cuEventDestroy, _v2, (CUevent event))                                                       \
    X(cuEventRecord, , (CUevent event, CUstream stream))                                          \
    X(cuEventSynchronize, , (CUevent event))                                                      \
    X(cuEventElapsedTime, , (float *milliseconds, CUevent start, CUevent end))                    \
    X(cuThreadExchangeStreamCaptureMode, , (CUstreamCaptureMode *mode))                           \
    X(cuStreamBeginCapture, _v2, (CUstream stream, CUstreamCaptureMode mode))                     \
    X(cuStreamEndCapture, , (CUstream stream, CUgraph *graph))                                    \
    X(cuGraphInstantiateWithFlags, , (CUgraphExec *exec, CUgraph graph, unsigned long long flags))\
    X(cuGraphLaunch, , (CUgraphExec exec, CUstream stream))                                       \
    X(cuGraphDestroy, , (CUgraph graph))                                                          \
    X(cuGraphExecDestroy, , (CUgraphExec exec))                                                   \
    X(cuModuleLoadData, , (CUmodule *module, const void *image))                                  \
    X(cuLibraryLoadData, , (CUlibrary *library, const void *image, CUjit_option *options,         \
                            void **values, unsigned count, CUlibraryOption *load_options,         \
                            void **load_values, unsigned load_count))                             \
    X(cuLibraryGetModule, , (CUmodule *module, CUlibrary library))                                \
    X(cuLibraryUnload, , (CUlibrary library))                                                     \
    X(cuModuleUnload, , (CUmodule module))                                                        \
    X(cuModuleGetFunction, , (CUfunction *function, CUmodule module, const char *name))           \
    X(cuFuncSetAttribute, , (CUfunction function, CUfunction_attribute attribute, int value))     \
    X(cuOccupancyMaxActiveClusters, , (int *clusters, CUfunction function,                        \
                                       const CUlaunchConfig *launch))                             \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, , (int *blocks, CUfunction function,           \
                                                      int threads, size_t shared_bytes))          \
    X(cuLaunchKernelEx, , (const CUlaunchConfig *launch, CUfunction function, void **params,      \
                           void **extra))                                                         \
    X(cuTensorMapReplaceAddress, , (CUtensorMap *map, void *address))                             \
    X(cuTensorMapEncodeTiled, , (CUtensorMap *map, CUtensorMapDataType type, uint32_t rank,       \
                                 void *address, const uint64_t *dims, const uint64_t *strides,    \
                                 const uint32_t *box, const uint32_t *element_strides,            \
                                 CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,    \
                                 CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill))

/* These are NULL in a driver too old to have them. */
#define DRIVER_OPTIONAL_FUNCTIONS(X)                                                              \
    X(cuCtxGetDevResource, , (CUcontext context, CUdevResource *resource, CUdevResourceType type))
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration, not an expression
#define DRIVER_MEMBER(name, suffix, parameters) CUresult(*name) parameters;

typedef struct {
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
    DRIVER_OPTIONAL_FUNCTIONS(DRIVER_MEMBER)
    void *library;               /* for driver_symbol */
    const char *(*report)(void); /* the simulator's account of the last failure; NULL on a GPU */
} Driver;

typedef enum { DRIVER_CUDA, DRIVER_SIM } DriverKind;

/*
 * Loads and initializes a driver, which then stays for the life of the process. The simulator is
 * libsm100emit-sim.so, which the run path finds.
 */
Status driver_open(DriverKind kind, const Driver **driver, Error *err);

/*
 * The driver behind the public functions: the one last selected, or else the simulator if
 * SM100EMIT_DRIVER is "sim", or else libcuda.
 */
Status driver_current(const Driver **driver, Error *err);
void driver_select(const Driver *driver);

/* Any other function of the library, such as sm100sim_configure; NULL if it has none. */
typedef void (*DriverFunction)(void);
DriverFunction driver_symbol(const Driver *driver, const char *name);
#define DRIVER_SYMBOL(driver, name) ((__typeof__(&(name)))driver_symbol(driver, #name))

/* Fails with SM100EMIT_EDRIVER, the call, the driver's words and the simulator's report. */
Status driver_fail(const Driver *driver, const char *call, CUresult result, Error *err);

static inline Status driver_check(const Driver *driver, const char *call, CUresult result,
                                  Error *err)
{
    return result == CUDA_SUCCESS ? SM100EMIT_OK : driver_fail(driver, call, result, err);
}

/* TRY(CU(driver, cuMemAlloc, (&address, bytes), err)) */
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments bring their own
#define CU(driver, name, arguments, err) driver_check(driver, #name, (driver)->name arguments, err)

/* The driver counts addresses in integers, and the public header in pointers. */
static inline void *device_pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): never followed here
}
