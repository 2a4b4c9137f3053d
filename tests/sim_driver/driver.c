/* The simulated driver refuses what a real one refuses, as a caller of libcuda sees it. */
#include <pthread.h>

#include "src/base/math.h"
#include "src/runtime/driver.h"
#include "src/sim/sim.h"
#include "tests/tap.h"

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);
CUresult cuCtxDestroy_v2(CUcontext context);
CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream);
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags);

#define INCREMENT(header)                                                        \
    header "\n.address_size 64\n"                                                \
           ".visible .entry increment(.param .u64 counter) .maxntid 64, 1, 1\n{" \
           ".reg .u64 %p; ld.param.u64 %p, [counter]; red.global.add.u32 [%p], 1; ret; }"

static const char increment[] = INCREMENT(".version 8.0\n.target sm_90");
static const Driver *cu;

static void gives(CUresult result, const char *want, const char *what)
{
    const char *name = NULL;
    cu->cuGetErrorName(result, &name);
    if (!has_str(name, want, "%s: %s", what, want))
        diag("%s", cu->report());
}

static void must(CUresult result)
{
    if (result != CUDA_SUCCESS)
        bail_out(cu->report());
}

typedef struct {
    CUmodule module;
    CUfunction function;
    CUdeviceptr counter;
} Kernel;

static Kernel kernel_load(void)
{
    Kernel kernel = {0};
    must(cu->cuModuleLoadData(&kernel.module, increment));
    must(cu->cuModuleGetFunction(&kernel.function, kernel.module, "increment"));
    must(cu->cuMemAlloc(&kernel.counter, 4));
    must(cu->cuMemsetD8(kernel.counter, 0, 4));
    return kernel;
}

/* Frees the kernel, and returns how many threads have run it. */
static uint32_t kernel_finish(const Kernel *kernel)
{
    uint32_t count = 0;
    must(cu->cuMemcpyDtoH(&count, kernel->counter, sizeof count));
    must(cu->cuMemFree(kernel->counter));
    must(cu->cuModuleUnload(kernel->module));
    return count;
}

typedef struct {
    unsigned grid, grid_y, block, cluster, shared;
    CUstream stream;
} Shape;

static CUresult launch(Kernel *kernel, Shape shape)
{
    CUlaunchAttribute cluster = {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                 {.clusterDim = {shape.cluster, 1, 1}}};
    CUlaunchConfig config = {shape.grid,   MAX(shape.grid_y, 1), 1,        shape.block,      1, 1,
                             shape.shared, shape.stream,         &cluster, shape.cluster > 0};
    return cu->cuLaunchKernelEx(&config, kernel->function, (void *[]){&kernel->counter}, NULL);
}

static void test_modules(void)
{
    const char *const refused[][3] = {
        {INCREMENT(".version 9.9\n.target sm_90"), "UNSUPPORTED_PTX_VERSION",
         "PTX from the future"},
        {INCREMENT(".version 8.0\n.target sm_90a"), "INVALID_PTX", "sm_90a on sm_100"},
        {INCREMENT(".version 8.8\n.target sm_103f"), "INVALID_PTX", "sm_103f on sm_100"},
    };
    CUmodule module = NULL;
    for (int i = 0; i < COUNT_OF(refused); i++)
        gives(cu->cuModuleLoadData(&module, refused[i][0]), refused[i][1], refused[i][2]);

    char log[200] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, device_pointer(sizeof log)};
    CUlibrary library = NULL;
    must(cu->cuLibraryLoadData(&library, ".version 8.0\nnonsense", options, values, 2, NULL, NULL,
                               0));
    gives(cu->cuLibraryGetModule(&module, library), "INVALID_PTX", "a library of nonsense");
    must(cu->cuLibraryUnload(library));
    has_str(log, "line 2", "the error log names the line");
}

static void test_launches(void)
{
    Kernel kernel = kernel_load();
    const struct {
        Shape shape;
        const char *result, *what;
    } cases[] = {
        {{.grid = 4, .block = 33, .cluster = 2}, "SUCCESS", "a good launch"},
        {{.grid = 0, .block = 1}, "INVALID_VALUE", "an empty grid"},
        {{.grid = 1, .grid_y = 65536, .block = 1}, "INVALID_VALUE", "a tall grid"},
        {{.grid = 1, .block = 65}, "INVALID_VALUE", "more threads than .maxntid"},
        {{.grid = 1, .block = 1, .shared = 49153}, "INVALID_VALUE", "shared memory not asked for"},
        {{.grid = 3, .block = 1, .cluster = 2}, "INVALID_CLUSTER_SIZE", "a part of a cluster"},
        {{.grid = 16, .block = 1, .cluster = 16}, "INVALID_CLUSTER_SIZE", "a large cluster"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        gives(launch(&kernel, cases[i].shape), cases[i].result, cases[i].what);

    CUcontext other = NULL;
    must(DRIVER_SYMBOL(cu, cuCtxCreate_v2)(&other, 0, 0));
    gives(launch(&kernel, cases[0].shape), "INVALID_HANDLE", "another context's function");
    Kernel orphan = kernel_load();
    must(DRIVER_SYMBOL(cu, cuCtxDestroy_v2)(other));
    gives(launch(&orphan, cases[0].shape), "INVALID_HANDLE", "a destroyed context's function");

    Kernel stray = kernel;
    stray.counter += 4;
    gives(launch(&stray, cases[0].shape), "ILLEGAL_ADDRESS", "a store past the allocation");
    gives(cu->cuMemsetD8(kernel.counter, 0, 5), "INVALID_VALUE", "a fill past the allocation");
    is_int(kernel_finish(&kernel), 4LL * 33, "only the good launch ran");
}

static void test_tensor_maps(void)
{
    const struct {
        uint64_t address, size, stride;
        uint32_t box, rows, swizzle;
        const char *cause;
    } cases[] = {
        {1024, 100, 208, 64, 256, CU_TENSOR_MAP_SWIZZLE_128B, NULL},
        {1032, 100, 208, 64, 8, 0, "address"},
        {1024, 0, 208, 64, 8, 0, "size"},
        {1024, 100, 200, 64, 8, 0, "stride"},
        {1024, 100, 1ULL << 40, 64, 8, 0, "stride"},
        {1024, 100, 208, 64, 257, 0, "box"},
        {1024, 100, 208, 4, 8, 0, "multiple of 16"},
        {1024, 100, 208, 64, 8, CU_TENSOR_MAP_SWIZZLE_64B, "swizzle"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        CUtensorMap map;
        CUresult result = cu->cuTensorMapEncodeTiled(
            &map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, device_pointer(cases[i].address),
            (uint64_t[]){cases[i].size, 7}, &cases[i].stride,
            (uint32_t[]){cases[i].box, cases[i].rows}, (uint32_t[]){1, 1}, 0, cases[i].swizzle, 0,
            0);
        if (cases[i].cause)
            has_str(result ? cu->report() : "", cases[i].cause, "a map's %s", cases[i].cause);
        else
            gives(result, "SUCCESS", "a good map");
    }
}

static void test_replay(CUstream stream, CUstream side)
{
    Kernel kernel = kernel_load();
    CUevent event = NULL;
    CUgraph graph = NULL;
    CUgraphExec replay = NULL;
    must(cu->cuEventCreate(&event, 0));
    for (int joins = 0; joins < 2; joins++) {
        must(cu->cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        must(launch(&kernel, (Shape){.grid = 1, .block = 1, .stream = stream}));
        must(cu->cuEventRecord(event, stream));
        must(DRIVER_SYMBOL(cu, cuStreamWaitEvent)(side, event, 0));
        must(launch(&kernel, (Shape){.grid = 1, .block = 10, .stream = side}));
        must(cu->cuEventRecord(event, side));
        if (joins)
            must(DRIVER_SYMBOL(cu, cuStreamWaitEvent)(stream, event, 0));
        gives(cu->cuStreamEndCapture(stream, &graph), joins ? "SUCCESS" : "UNJOINED", "a fork");
    }
    must(cu->cuGraphInstantiateWithFlags(&replay, graph, 0));
    must(cu->cuGraphDestroy(graph));
    must(cu->cuGraphLaunch(replay, stream));
    must(cu->cuGraphLaunch(replay, NULL));
    is_int(kernel_finish(&kernel), 22, "captured work runs once for each replay, and not before");
    gives(cu->cuGraphLaunch(replay, stream), "INVALID_HANDLE", "a replay after the unload");
    must(cu->cuGraphExecDestroy(replay));
    must(cu->cuEventDestroy(event));
}

static void test_replay_after_free(CUstream stream)
{
    CUdeviceptr memory = 0;
    CUgraph graph = NULL;
    CUgraphExec replay = NULL;
    must(cu->cuMemAlloc(&memory, 8));
    must(cu->cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    must(DRIVER_SYMBOL(cu, cuMemcpyDtoDAsync_v2)(memory, memory + 4, 4, stream));
    must(cu->cuStreamEndCapture(stream, &graph));
    must(cu->cuGraphInstantiateWithFlags(&replay, graph, 0));
    must(cu->cuMemFree(memory));
    gives(cu->cuGraphLaunch(replay, stream), "INVALID_VALUE", "a replayed copy of freed memory");
    must(cu->cuGraphExecDestroy(replay));
    must(cu->cuGraphDestroy(graph));
}

static void test_forbidden_calls(CUstream stream)
{
    CUgraph graph = NULL;
    CUdeviceptr memory = 0;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    must(cu->cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    must(cu->cuThreadExchangeStreamCaptureMode(&mode));
    gives(cu->cuMemAlloc(&memory, 8), "SUCCESS", "a relaxed thread allocates during a capture");
    must(cu->cuThreadExchangeStreamCaptureMode(&mode));
    gives(cu->cuMemFree(memory), "CAPTURE_UNSUPPORTED", "a free during a capture");
    gives(cu->cuStreamSynchronize(stream), "CAPTURE_UNSUPPORTED", "a wait for a capturing stream");
    gives(cu->cuMemsetD8(memory, 0, 8), "CAPTURE_IMPLICIT", "the legacy stream during a capture");
    gives(cu->cuStreamEndCapture(stream, &graph), "CAPTURE_INVALIDATED", "the spoiled capture");
    must(cu->cuMemFree(memory));
}

static void *count_in_thread(void *context)
{
    must(cu->cuCtxSetCurrent(context));
    Kernel kernel = kernel_load();
    for (int i = 0; i < 20; i++)
        must(launch(&kernel, (Shape){.grid = 2, .block = 5}));
    return kernel_finish(&kernel) == 200 ? context : NULL;
}

static void test_threads(CUcontext context)
{
    pthread_t threads[4];
    int right = 0;
    for (int i = 0; i < COUNT_OF(threads); i++)
        if (pthread_create(&threads[i], NULL, count_in_thread, context))
            bail_out("cannot start a thread");
    for (int i = 0; i < COUNT_OF(threads); i++) {
        void *result = NULL;
        right += pthread_join(threads[i], &result) == 0 && result;
    }
    is_int(right, COUNT_OF(threads), "host threads launch side by side");
}

int main(void)
{
    Error err;
    if (driver_open(DRIVER_SIM, &cu, &err))
        bail_out(err.message);
    CUdeviceptr memory = 0;
    gives(cu->cuMemAlloc(&memory, 8), "INVALID_CONTEXT", "no current context");
    CUcontext context = NULL;
    CUstream stream = NULL, side = NULL;
    must(cu->cuDevicePrimaryCtxRetain(&context, 0));
    must(cu->cuCtxSetCurrent(context));
    must(cu->cuStreamCreate(&stream, 0));
    must(cu->cuStreamCreate(&side, CU_STREAM_NON_BLOCKING));

    test_modules();
    test_launches();
    test_tensor_maps();
    test_replay(stream, side);
    test_replay_after_free(stream);
    test_forbidden_calls(stream);
    test_threads(context);

    DRIVER_SYMBOL(cu, sm100sim_fail_call)(2);
    ok(!cu->cuCtxSynchronize() && cu->cuCtxSynchronize() && !cu->cuCtxSynchronize(),
       "the chosen call fails, and no other");
    size_t (*live_objects)(void) = DRIVER_SYMBOL(cu, sm100sim_live_objects);
    is_int((long long)live_objects(), 3, "the context and two streams are left");
    must(cu->cuDevicePrimaryCtxRelease(0));
    is_int((long long)live_objects(), 0, "the last release takes the context's objects along");
    return done_testing();
}
