/* Global memory: which ranges exist, which of their bytes are written, and which are constant. */
#include "src/sim/driver/driver.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Unused bytes after each allocation, so that a small overrun never lands in the next. */
enum { GAP_BYTES = 1 << 16 };

static const size_t device_bytes = (size_t)80 << 30;

typedef struct {
    Object object; /* its context owns it */
    uint8_t *base;
    size_t bytes;
} Memory;

static Allocation *ranges; /* in rising order of address */
static size_t range_count;
static Span *constants;
static size_t constant_count;

uint8_t *memory_host(DevicePointer address)
{
    return (uint8_t *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static bool within(DevicePointer address, const uint8_t *base, size_t bytes)
{
    return address - (uintptr_t)base < bytes;
}

static Allocation *range_at(DevicePointer address)
{
    for (size_t i = 0; i < range_count; i++)
        if (within(address, ranges[i].base, ranges[i].bytes))
            return &ranges[i];
    return NULL;
}

bool memory_holds(DevicePointer address, size_t bytes)
{
    const Allocation *range = range_at(address);
    return range && bytes <= range->bytes - (address - (uintptr_t)range->base);
}

uint8_t *memory_written_flags(DevicePointer address)
{
    const Allocation *range = range_at(address);
    return range && range->written ? range->written + (address - (uintptr_t)range->base) : NULL;
}

void memory_describe(Launch *launch)
{
    launch->allocations = ranges;
    launch->allocation_count = range_count;
    launch->constants = constants;
    launch->constant_count = constant_count;
}

static bool add_range(Allocation range)
{
    Allocation *grown = reallocarray(ranges, range_count + 1, sizeof *ranges);
    if (!grown)
        return false;
    ranges = grown;
    stream_break_chain();
    size_t i = range_count++;
    for (; i > 0 && (uintptr_t)ranges[i - 1].base > (uintptr_t)range.base; i--)
        ranges[i] = ranges[i - 1];
    ranges[i] = range;
    return true;
}

/* A promise of constancy ends with the memory that it was about. */
static void remove_range(Allocation *range)
{
    size_t kept = 0;
    for (size_t i = 0; i < constant_count; i++)
        if (!within((uintptr_t)constants[i].base, range->base, range->bytes))
            constants[kept++] = constants[i];
    constant_count = kept;
    stream_break_chain();
    range_count--;
    memmove(range, range + 1, (size_t)(ranges + range_count - range) * sizeof *range);
}

__attribute__((destructor)) static void free_tables(void)
{
    free(ranges);
    free(constants);
}

/* The data and its written flags share one mapping, whose pages cost nothing until touched. */
static size_t mapping_bytes(size_t bytes)
{
    return 2 * (bytes + GAP_BYTES);
}

static void release_memory(Object *object)
{
    Memory *memory = (Memory *)object;
    Allocation *range = range_at((uintptr_t)memory->base);
    if (range)
        remove_range(range);
    munmap(memory->base, mapping_bytes(memory->bytes));
}

static size_t free_bytes(void)
{
    size_t left = device_bytes;
    for (Memory *it = NULL; (it = object_next(OBJECT_MEMORY, it));)
        if (((Context *)it->object.owner)->device == context_current()->device)
            left -= it->bytes;
    return left;
}

static Memory *memory_at(DevicePointer address)
{
    Memory *it = object_next(OBJECT_MEMORY, NULL);
    while (it && !within(address, it->base, it->bytes))
        it = object_next(OBJECT_MEMORY, it);
    return it;
}

static bool map_memory(Memory *memory, size_t bytes)
{
    uint8_t *base = mmap(NULL, mapping_bytes(bytes), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED)
        return false;
    memory->base = base;
    memory->bytes = bytes;
    memory->object.release = release_memory;
    return add_range((Allocation){base, bytes, base + bytes + GAP_BYTES});
}

EXPORT Result cuMemAlloc_v2(DevicePointer *address, size_t bytes)
{
    ENTER(NEEDS_NO_CAPTURE);
    REQUIRE_POINTER(address);
    REQUIRE(bytes > 0, INVALID_VALUE, "cuMemAlloc of no bytes");
    REQUIRE(bytes <= free_bytes(), OUT_OF_MEMORY, "the device has not %zu bytes free", bytes);
    Memory *memory = object_new(OBJECT_MEMORY, sizeof *memory, &context_current()->object);
    REQUIRE_MEMORY(memory);
    bool mapped = map_memory(memory, bytes);
    if (!mapped)
        object_delete(&memory->object);
    REQUIRE_MEMORY(mapped);
    *address = (uintptr_t)memory->base;
    return CUDA_SUCCESS;
}

EXPORT Result cuMemFree_v2(DevicePointer address)
{
    ENTER(NEEDS_NO_CAPTURE);
    if (!address)
        return CUDA_SUCCESS;
    Memory *memory = memory_at(address);
    REQUIRE(memory && (uintptr_t)memory->base == address, INVALID_VALUE,
            "cuMemFree of an address that cuMemAlloc did not give");
    object_delete(&memory->object);
    return CUDA_SUCCESS;
}

EXPORT Result cuMemGetInfo_v2(size_t *available, size_t *total)
{
    ENTER(NEEDS_CONTEXT);
    if (available)
        *available = free_bytes();
    if (total)
        *total = device_bytes;
    return CUDA_SUCCESS;
}

/* Attached memory counts as the current context's. */
EXPORT Result cuPointerGetAttribute(void *value, int attribute, DevicePointer address)
{
    enum { DEVICE_ORDINAL = 9 };

    ENTER(NEEDS_INIT);
    REQUIRE_POINTER(value);
    REQUIRE(range_at(address), INVALID_VALUE, "the address is not in device memory");
    REQUIRE(attribute == DEVICE_ORDINAL, INVALID_VALUE,
            "the simulator does not know pointer attribute %d", attribute);
    const Memory *memory = memory_at(address);
    const Context *context = memory ? (Context *)memory->object.owner : context_current();
    *(int *)value = context ? context->device : 0;
    return CUDA_SUCCESS;
}

/* The next three cannot fail aloud. If one is dropped, the kernel that needed it is reported. */

EXPORT void sm100sim_attach(void *base, size_t bytes)
{
    LOCK();
    Allocation range = {base, bytes, NULL};
    for (size_t i = range_count; bytes > 0 && i-- > 0;) {
        Allocation old = ranges[i];
        if (!within((uintptr_t)old.base, range.base, range.bytes) &&
            !within((uintptr_t)range.base, old.base, old.bytes))
            continue;
        if (old.written)
            return;
        /* Views of one array overlap: they become one range. */
        uint8_t *end = range.base + range.bytes, *old_end = old.base + old.bytes;
        range.base = old.base < range.base ? old.base : range.base;
        range.bytes = (size_t)((old_end > end ? old_end : end) - range.base);
        memmove(&ranges[i], &ranges[i + 1], (--range_count - i) * sizeof *ranges);
    }
    if (bytes > 0)
        add_range(range);
}

EXPORT void sm100sim_detach(void *base)
{
    LOCK();
    Allocation *range = range_at((uintptr_t)base);
    if (range && !range->written)
        remove_range(range);
}

EXPORT void sm100sim_declare_constant(const void *base, size_t bytes)
{
    LOCK();
    Span *grown = reallocarray(constants, constant_count + 1, sizeof *constants);
    if (!grown)
        return;
    constants = grown;
    constants[constant_count++] = (Span){base, bytes};
}
