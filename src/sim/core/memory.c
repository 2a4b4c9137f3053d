#include "src/sim/core/memory.h"

#include "src/sim/core/overlap.h"

#include <inttypes.h>

/* The other spaces lie in windows at the top of the generic one, where the host has nothing. */
#define WINDOWS UINT64_C(0xffff000000000000)
enum { WINDOW_SHIFT = 32 };

static const Medium shared_memory = {"shared memory", .shared = true};
static const Medium global_memory = {"global memory", .shared = false};

uint64_t memory_window(Space space)
{
    if (space == SPACE_GENERIC || space == SPACE_GLOBAL)
        return 0;
    return WINDOWS | (uint64_t)(space == SPACE_SHARED ? SPACE_CLUSTER : space) << WINDOW_SHIFT;
}

Space memory_space_of(uint64_t address)
{
    uint64_t window = (address - WINDOWS) >> WINDOW_SHIFT;
    return window >= SPACE_CLUSTER && window <= SPACE_CONST ? (Space)window : SPACE_GLOBAL;
}

static Place shared_place(const Step *step, Space space, uint32_t address)
{
    uint32_t rank = address >> RANK_SHIFT;
    if (space == SPACE_SHARED && step->machine->lenient)
        rank = step->cta->rank;
    if (rank >= step->cluster->cta_count)
        step_fail(step, FAULT_ADDRESS,
                  "the shared address 0x%x is out of bounds: it names rank %u "
                  "of a cluster of %u",
                  address, rank, step->cluster->cta_count);
    if (space == SPACE_SHARED && rank != step->cta->rank)
        step_fail(step, FAULT_ADDRESS, "the .shared::cta address 0x%x belongs to rank %u", address,
                  rank);
    return (Place){SPACE_SHARED, &step->cluster->ctas[rank], address & OFFSET_MASK};
}

Place memory_place(const Step *step, Space space, uint64_t address, uint32_t alignment)
{
    if (address & (alignment - 1))
        step_fail(step, FAULT_ALIGNMENT, "the address 0x%" PRIx64 " is not aligned to %u bytes",
                  address, alignment);
    if (space == SPACE_GENERIC) {
        space = memory_space_of(address);
        address -= memory_window(space);
    }
    if (space == SPACE_SHARED || space == SPACE_CLUSTER)
        return shared_place(step, space, (uint32_t)address);
    return (Place){space, NULL, address};
}

Place memory_shared_place(const Step *step, Space space, uint64_t address, uint32_t alignment)
{
    if (space == SPACE_GENERIC && step->machine->lenient && address <= UINT32_MAX)
        space = SPACE_CLUSTER;
    Place place = memory_place(step, space, address, alignment);
    if (!place.cta)
        step_fail(step, FAULT_ADDRESS, "the address 0x%" PRIx64 " is not in shared memory",
                  address);
    return place;
}

static bool fits(uint64_t offset, uint64_t bytes, uint64_t size)
{
    return offset <= size && bytes <= size - offset;
}

static bool knows_start(const Clock *clock, const Cta *cta)
{
    for (uint32_t i = 0; i < cta->warp_count; i++)
        if (clock_knows(clock, (Stamp){cta->cluster->number, cta->warps[i].agent, 1}, KNOWN_DONE))
            return true;
    return false;
}

void memory_visit(const Access *access, Cta *cta)
{
    const Event *event = &access->event;
    bool own_read = event->origin.cta == cta->number && event->kind == ACCESS_READ;
    if (!cta->live_warps && !(own_read && access->machine->lenient))
        machine_fail(access->machine, &event->origin, FAULT_ADDRESS,
                     "it reaches the shared memory of rank %u, a CTA that has exited", cta->rank);
    if (event->origin.cta != cta->number && !knows_start(access->clock, cta))
        machine_fail(access->machine, &event->origin, FAULT_ADDRESS,
                     "it reaches the shared memory of rank %u, a CTA that may not have started; "
                     "a cluster barrier must come first",
                     cta->rank);
    while (cta->visit_count <= event->stamp.agent)
        APPEND(&cta->cluster->heap, cta->visits, cta->visit_count, (Event){.stamp.time = 0});
    if (cta->visits[event->stamp.agent].stamp.time < event->stamp.time)
        cta->visits[event->stamp.agent] = *event;
}

uint8_t *memory_shared(Access *access, Cta *cta, uint64_t offset, size_t bytes)
{
    if (!fits(offset - SHARED_BASE, bytes, cta->shared_end - SHARED_BASE))
        machine_fail(access->machine, &access->event.origin, FAULT_ADDRESS,
                     "%zu bytes at 0x%" PRIx64 " are out of bounds: shared memory is 0x%x to 0x%x",
                     bytes, offset, SHARED_BASE, cta->shared_end);
    if (access->host != cta && (access->event.async || access->event.origin.cta != cta->number)) {
        memory_visit(access, cta);
        access->host = cta;
    }
    access->event.remote |= access->event.origin.cta != cta->number;
    shadow_touch_bytes(access, cta->cells, offset, bytes, &shared_memory, offset);
    return cta->shared + offset;
}

static const Allocation *find_allocation(const Access *access, uint64_t address, size_t bytes)
{
    Machine *machine = access->machine;
    const Launch *launch = machine->launch;
    const Allocation *found = machine->last_allocation;
    if (found && fits(address - (uintptr_t)found->base, bytes, found->bytes))
        return found;
    size_t above = 0;
    for (size_t end = launch->allocation_count; above < end;) {
        size_t middle = (above + end) / 2;
        if ((uintptr_t)launch->allocations[middle].base <= address)
            above = middle + 1;
        else
            end = middle;
    }
    found = above ? &launch->allocations[above - 1] : NULL;
    if (found && fits(address - (uintptr_t)found->base, bytes, found->bytes))
        return machine->last_allocation = found;

    Report *report = machine_begin_report(machine, &access->event.origin, FAULT_ADDRESS);
    report_add(report, "%zu bytes of global memory at 0x%" PRIx64 " are out of bounds", bytes,
               address);
    if (found)
        report_add(report, ": that is offset %" PRIu64 " in a buffer of %zu bytes",
                   address - (uintptr_t)found->base, found->bytes);
    report_throw(&machine->escape);
}

/* A reader that does not need a value, such as a copy, finds poison where nothing has written. */
static void track_writing(const Access *access, const Allocation *allocation, size_t offset,
                          size_t bytes)
{
    uint8_t *written = allocation->written;
    bool unwritten = access->event.kind != ACCESS_WRITE && memchr(written + offset, 0, bytes);
    if (unwritten && access->needs_value)
        machine_fail(access->machine, &access->event.origin, FAULT_UNINITIALIZED,
                     "nothing has written global memory at %p, offset %zu in a buffer of %zu bytes",
                     (void *)(allocation->base + offset), offset, allocation->bytes);
    for (size_t at = offset; unwritten && at < offset + bytes; at++)
        if (!written[at])
            allocation->base[at] = POISON;
    if (access_writes(access->event.kind))
        memset(written + offset, 1, bytes);
}

static Footprint *footprint_of(Machine *machine, const Allocation *allocation)
{
    Footprint *footprint = &machine->footprints[allocation - machine->launch->allocations];
    if (!footprint->chunks) {
        footprint->chunks = shadow_new_chunks(&machine->heap, allocation->bytes);
        footprint->written_pages =
            heap_alloc(&machine->heap, allocation->bytes / FOOTPRINT_PAGE + 1);
    }
    return footprint;
}

uint8_t *memory_global(Access *access, uint64_t address, size_t bytes)
{
    Machine *machine = access->machine;
    const Allocation *allocation = find_allocation(access, address, bytes);
    size_t offset = address - (uintptr_t)allocation->base;
    overlap_check(access, address, bytes);

    Footprint *footprint = footprint_of(machine, allocation);
    bool needs_value = access->needs_value;
    access->needs_value = false; /* the shadow knows only this launch's writes */
    shadow_touch_bytes(access, footprint->chunks, offset, bytes, &global_memory, address);
    access->needs_value = needs_value;

    if (access_writes(access->event.kind))
        for (size_t page = offset / FOOTPRINT_PAGE; page * FOOTPRINT_PAGE < offset + bytes; page++)
            footprint->written_pages[page] = true;
    if (allocation->written)
        track_writing(access, allocation, offset, bytes);
    return allocation->base + offset;
}

uint8_t *memory_at(const Step *step, Access *access, Place place, size_t bytes)
{
    const Launch *launch = step->machine->launch;
    uint32_t local_bytes = step->machine->program->local_bytes;
    if (place.space == SPACE_SHARED)
        return memory_shared(access, place.cta, place.address, bytes);
    if (place.space == SPACE_GLOBAL)
        return memory_global(access, place.address, bytes);
    if (place.space == SPACE_LOCAL && fits(place.address, bytes, local_bytes))
        return step->warp->local + (size_t)access->lane * local_bytes + place.address;
    if (place.space == SPACE_PARAM && access_writes(access->event.kind))
        step_fail(step, FAULT_ADDRESS, "parameters cannot be written");
    if (place.space == SPACE_PARAM && fits(place.address, bytes, launch->entry->param_bytes))
        return (uint8_t *)launch->params + place.address;
    step_fail(step, FAULT_ADDRESS, "%zu bytes at 0x%" PRIx64 " are out of bounds of %s memory",
              bytes, place.address, place.space == SPACE_PARAM ? "parameter" : "local or constant");
}

static bool already_holds(const Access *access, Place place, const void *value, size_t bytes)
{
    const uint8_t *old = NULL;
    if (place.space == SPACE_SHARED && fits(place.address, bytes, place.cta->shared_end))
        old = place.cta->shared + place.address;
    if (place.space == SPACE_GLOBAL) {
        const Allocation *allocation = find_allocation(access, place.address, bytes);
        old = allocation->base + (place.address - (uintptr_t)allocation->base);
    }
    return old && memcmp(old, value, bytes) == 0;
}

void memory_store(const Step *step, Access *access, Place place, const void *value, size_t bytes)
{
    access->same_value = already_holds(access, place, value, bytes);
    memcpy(memory_at(step, access, place, bytes), value, bytes);
}
