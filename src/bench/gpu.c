#include "src/bench/gpu.h"

#include <time.h>

#include "src/base/math.h"

enum { BLOCK_THREADS = 256 };

static const char bystander_ptx[] = ".version 7.8\n"
                                    ".target sm_80\n"
                                    ".address_size 64\n"
                                    ".visible .entry small(.param .u64 mark)\n"
                                    "{\n"
                                    "    .reg .u64 %mark;\n"
                                    "    ld.param.u64 %mark, [mark];\n"
                                    "    st.global.u32 [%mark], 0;\n"
                                    "    ret;\n"
                                    "}\n";

Status gpu_open(Gpu *gpu, Error *err)
{
    const Driver *driver = NULL;
    TRY(driver_current(&driver, err));
    *gpu = (Gpu){.driver = driver};
    TRY(context_adopt(driver, &gpu->card, err));
    /* A blocking stream, so that the copies and fills of the default stream keep their order. */
    TRY(CU(driver, cuStreamCreate, (&gpu->stream, 0), err));
    TRY(buffer_reserve(gpu, &gpu->mark, sizeof(uint32_t), err));
    return small_kernel_load(gpu, &gpu->bystander, bystander_ptx, err);
}

void gpu_close(Gpu *gpu)
{
    small_kernel_free(gpu, &gpu->bystander);
    buffer_free(gpu, &gpu->mark);
    if (gpu->stream)
        gpu->driver->cuStreamDestroy(gpu->stream);
    gpu->stream = NULL;
}

Status gpu_wait(const Gpu *gpu, Error *err)
{
    return CU(gpu->driver, cuStreamSynchronize, (gpu->stream), err);
}

Status gpu_launch_bystander(const Gpu *gpu, Error *err)
{
    CUdeviceptr mark = gpu->mark.address;
    return small_kernel_launch(gpu, &gpu->bystander, 1, (void *[]){&mark}, err);
}

Status buffer_reserve(const Gpu *gpu, DeviceBuffer *buffer, size_t bytes, Error *err)
{
    if (bytes <= buffer->bytes)
        return SM100EMIT_OK;
    buffer_free(gpu, buffer);
    TRY(CU(gpu->driver, cuMemAlloc, (&buffer->address, bytes), err));
    buffer->bytes = bytes;
    return SM100EMIT_OK;
}

void buffer_free(const Gpu *gpu, DeviceBuffer *buffer)
{
    if (buffer->bytes > 0)
        gpu->driver->cuMemFree(buffer->address);
    *buffer = (DeviceBuffer){0};
}

Status small_kernel_load(const Gpu *gpu, SmallKernel *kernel, const char *ptx, Error *err)
{
    small_kernel_free(gpu, kernel);
    TRY(CU(gpu->driver, cuModuleLoadData, (&kernel->module, ptx), err));
    return CU(gpu->driver, cuModuleGetFunction, (&kernel->function, kernel->module, "small"), err);
}

Status small_kernel_launch(const Gpu *gpu, const SmallKernel *kernel, uint32_t threads,
                           void **params, Error *err)
{
    CUlaunchConfig launch = {.gridDimX = CEIL_DIV(threads, BLOCK_THREADS),
                             .gridDimY = 1,
                             .gridDimZ = 1,
                             .blockDimX = MIN(threads, BLOCK_THREADS),
                             .blockDimY = 1,
                             .blockDimZ = 1,
                             .hStream = gpu->stream};
    return CU(gpu->driver, cuLaunchKernelEx, (&launch, kernel->function, params, NULL), err);
}

void small_kernel_free(const Gpu *gpu, SmallKernel *kernel)
{
    if (kernel->module)
        gpu->driver->cuModuleUnload(kernel->module);
    *kernel = (SmallKernel){0};
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
