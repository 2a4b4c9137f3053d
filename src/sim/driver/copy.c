/* Copies and fills. They carry along which bytes are written. */
#include "src/sim/driver/driver.h"

#include <string.h>

static Result check_range(DevicePointer address, size_t bytes)
{
    REQUIRE(bytes == 0 || memory_holds(address, bytes), INVALID_VALUE,
            "%zu bytes at %#llx are not inside one allocation", bytes, (unsigned long long)address);
    return CUDA_SUCCESS;
}

static void mark_written(DevicePointer address, size_t bytes, const uint8_t *like)
{
    uint8_t *flags = memory_written_flags(address);
    if (flags && like)
        memmove(flags, like, bytes);
    else if (flags)
        memset(flags, 1, bytes);
}

enum { TO_DEVICE = 1, FROM_DEVICE = 2 };

/* A graph may outlive its memory, so ranges are checked again when the work runs. */
static Result check_copy(const Work *work)
{
    if (work->copy.direction & TO_DEVICE)
        TRY(check_range(work->copy.to, work->copy.bytes));
    if (work->copy.direction & FROM_DEVICE)
        TRY(check_range(work->copy.from, work->copy.bytes));
    return CUDA_SUCCESS;
}

static Result run_copy(const Work *work)
{
    TRY(check_copy(work));
    DevicePointer to = work->copy.to, from = work->copy.from;
    if (work->copy.bytes == 0)
        return CUDA_SUCCESS;
    memmove(memory_host(to), memory_host(from), work->copy.bytes);
    mark_written(to, work->copy.bytes, memory_written_flags(from));
    return CUDA_SUCCESS;
}

static Result run_fill(const Work *work)
{
    size_t width = work->fill.width, bytes = work->fill.count * width;
    TRY(check_range(work->fill.to, bytes));
    uint8_t *to = memory_host(work->fill.to);
    if (width == 1 && bytes > 0)
        memset(to, (int)work->fill.value, bytes);
    for (size_t at = 0; width > 1 && at < bytes; at += width)
        memcpy(to + at, &work->fill.value, width);
    mark_written(work->fill.to, bytes, NULL);
    return CUDA_SUCCESS;
}

static Result copy(DevicePointer to, DevicePointer from, size_t bytes, unsigned direction,
                   Stream *stream)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(bytes == 0 || (to && from), INVALID_VALUE, "a copy to or from null");
    Work work = {.run = run_copy, .copy = {to, from, bytes, direction}};
    TRY(check_copy(&work));
    return stream_submit(stream, &work);
}

static Result fill(DevicePointer to, uint32_t value, size_t count, size_t width, Stream *stream)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(to % width == 0 && count <= SIZE_MAX / width, INVALID_VALUE,
            "a fill of %zu-byte values is misaligned or too long", width);
    TRY(check_range(to, count * width));
    return stream_submit(stream, &(Work){.run = run_fill, .fill = {to, count, width, value}});
}

EXPORT Result cuMemcpyDtoDAsync_v2(DevicePointer to, DevicePointer from, size_t bytes,
                                   Stream *stream)
{
    return copy(to, from, bytes, TO_DEVICE | FROM_DEVICE, stream);
}

EXPORT Result cuMemcpyHtoD_v2(DevicePointer to, const void *from, size_t bytes)
{
    return copy(to, (uintptr_t)from, bytes, TO_DEVICE, NULL);
}

EXPORT Result cuMemcpyDtoH_v2(void *to, DevicePointer from, size_t bytes)
{
    return copy((uintptr_t)to, from, bytes, FROM_DEVICE, NULL);
}

EXPORT Result cuMemcpyDtoD_v2(DevicePointer to, DevicePointer from, size_t bytes)
{
    return copy(to, from, bytes, TO_DEVICE | FROM_DEVICE, NULL);
}

EXPORT Result cuMemsetD8Async(DevicePointer to, uint8_t value, size_t count, Stream *stream)
{
    return fill(to, value, count, sizeof value, stream);
}

EXPORT Result cuMemsetD8_v2(DevicePointer to, uint8_t value, size_t count)
{
    return fill(to, value, count, sizeof value, NULL);
}

EXPORT Result cuMemsetD16_v2(DevicePointer to, uint16_t value, size_t count)
{
    return fill(to, value, count, sizeof value, NULL);
}
