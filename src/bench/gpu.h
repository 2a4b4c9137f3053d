/* The benchmark's hold on the device: one stream, memory that grows on demand, small kernels. */
#pragma once

#include "src/runtime/card.h"
#include "src/runtime/context.h"

typedef struct {
    CUmodule module;
    CUfunction function;
} SmallKernel;

/* Zero is the empty buffer. */
typedef struct {
    CUdeviceptr address;
    size_t bytes;
} DeviceBuffer;

typedef struct {
    const Driver *driver;
    Card card;
    CUstream stream;
    SmallKernel bystander;
    DeviceBuffer mark; /* the bystander's output */
} Gpu;

/* Opens the library's driver, and makes its default context current. */
Status gpu_open(Gpu *gpu, Error *err);
void gpu_close(Gpu *gpu);
Status gpu_wait(const Gpu *gpu, Error *err);

/* Launches the tiny, ordinary kernel that stands between calls in the `alone` setting. */
Status gpu_launch_bystander(const Gpu *gpu, Error *err);

/* Makes the buffer at least this large. Growing loses what it held. */
Status buffer_reserve(const Gpu *gpu, DeviceBuffer *buffer, size_t bytes, Error *err);
void buffer_free(const Gpu *gpu, DeviceBuffer *buffer);

/* The PTX has one entry, named `small`. */
Status small_kernel_load(const Gpu *gpu, SmallKernel *kernel, const char *ptx, Error *err);
Status small_kernel_launch(const Gpu *gpu, const SmallKernel *kernel, uint32_t threads,
                           void **params, Error *err);
void small_kernel_free(const Gpu *gpu, SmallKernel *kernel);

/* Seconds on a clock that only runs forward. */
double seconds_now(void);
