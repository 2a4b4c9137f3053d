#include "src/runtime/context.h"

#include <pthread.h>
#include <stdlib.h>

/* A primary context that this library holds one reference to. */
typedef struct Primary {
    struct Primary *next;
    const Driver *driver;
    CUdevice device;
    CUcontext handle;
} Primary;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Primary *primaries;

/* A reset keeps our reference, but the context is not active until it is retained again. */
static Status revive(Primary *primary, Error *err)
{
    const Driver *driver = primary->driver;
    unsigned long long id = 0;
    CUresult result = driver->cuCtxGetId(primary->handle, &id);
    if (result != CUDA_ERROR_CONTEXT_IS_DESTROYED && result != CUDA_ERROR_INVALID_CONTEXT)
        return driver_check(driver, "cuCtxGetId", result, err);
    TRY(CU(driver, cuDevicePrimaryCtxRetain, (&primary->handle, primary->device), err));
    return CU(driver, cuDevicePrimaryCtxRelease, (primary->device), err);
}

static Status retain_once(const Driver *driver, CUdevice device, CUcontext *handle, Error *err)
{
    for (Primary *it = primaries; it; it = it->next)
        if (it->driver == driver && it->device == device) {
            TRY(revive(it, err));
            *handle = it->handle;
            return SM100EMIT_OK;
        }
    Primary *primary = malloc(sizeof *primary);
    if (!primary)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    Status status = CU(driver, cuDevicePrimaryCtxRetain, (handle, device), err);
    if (status) {
        free(primary);
        return status;
    }
    *primary = (Primary){primaries, driver, device, *handle};
    primaries = primary;
    return SM100EMIT_OK;
}

void context_release_all(void)
{
    pthread_mutex_lock(&lock);
    while (primaries) {
        Primary *primary = primaries;
        primaries = primary->next;
        primary->driver->cuDevicePrimaryCtxRelease(primary->device);
        free(primary);
    }
    pthread_mutex_unlock(&lock);
}

/* The device that holds `data`. It stays as it was for memory that belongs to none. */
static Status find_device(const Driver *driver, const void *data, CUdevice *device, Error *err)
{
    int ordinal = 0;
    CUresult result = driver->cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                                    (uintptr_t)data);
    if (result == CUDA_ERROR_INVALID_VALUE || ordinal < 0)
        return SM100EMIT_OK;
    TRY(driver_check(driver, "cuPointerGetAttribute", result, err));
    return CU(driver, cuDeviceGet, (device, ordinal), err);
}

static Status find_default(const Driver *driver, const void *data, CUcontext *handle, Error *err)
{
    int device_count = 1;
    TRY(CU(driver, cuCtxGetCurrent, (handle), err));
    if (data)
        TRY(CU(driver, cuDeviceGetCount, (&device_count), err));
    if (*handle && device_count == 1)
        return SM100EMIT_OK;

    CUdevice current = 0;
    TRY(*handle ? CU(driver, cuCtxGetDevice, (&current), err)
                : CU(driver, cuDeviceGet, (&current, 0), err));
    CUdevice device = current;
    if (device_count > 1)
        TRY(find_device(driver, data, &device, err));
    if (*handle && device == current)
        return SM100EMIT_OK;

    pthread_mutex_lock(&lock);
    Status status = retain_once(driver, device, handle, err);
    pthread_mutex_unlock(&lock);
    return status;
}

/* NULL, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD belong to whichever context is current. */
static bool is_default(CUstream stream)
{
    return (uintptr_t)stream <= 2;
}

Status context_find(const Driver *driver, CUstream stream, const void *data, Context *context,
                    Error *err)
{
    context->driver = driver;
    TRY(is_default(stream) ? find_default(driver, data, &context->handle, err)
                           : CU(driver, cuStreamGetCtx, (stream, &context->handle), err));
    return CU(driver, cuCtxGetId, (context->handle, &context->id), err);
}

Status context_enter(const Context *context, bool *pushed, Error *err)
{
    CUcontext current = NULL;
    *pushed = false;
    TRY(CU(context->driver, cuCtxGetCurrent, (&current), err));
    if (current == context->handle)
        return SM100EMIT_OK;
    TRY(CU(context->driver, cuCtxPushCurrent, (context->handle), err));
    *pushed = true;
    return SM100EMIT_OK;
}

Status context_leave(const Context *context, bool pushed, Status status, Error *err)
{
    CUcontext popped = NULL;
    if (!pushed)
        return status;
    Status left = CU(context->driver, cuCtxPopCurrent, (&popped), status ? NULL : err);
    return status ? status : left;
}

Status context_set_up(const Context *context, SetUp *work, void *argument, Error *err)
{
    const Driver *driver = context->driver;
    bool pushed = false;
    TRY(context_enter(context, &pushed, err));
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    Status status = CU(driver, cuThreadExchangeStreamCaptureMode, (&mode), err);
    if (!status) {
        status = work(context, argument, err);
        Status restored =
            CU(driver, cuThreadExchangeStreamCaptureMode, (&mode), status ? NULL : err);
        status = status ? status : restored;
    }
    return context_leave(context, pushed, status, err);
}

bool context_is_alive(const Context *context)
{
    unsigned long long id = 0;
    return !context->driver->cuCtxGetId(context->handle, &id) && id == context->id;
}
