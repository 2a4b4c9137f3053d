#include "src/sim/core/overlap.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_constant(const Launch *launch, uintptr_t start, uintptr_t end)
{
    for (size_t i = 0; i < launch->constant_count; i++) {
        uintptr_t base = (uintptr_t)launch->constants[i].base;
        if (base <= start && end <= base + launch->constants[i].bytes)
            return true;
    }
    return false;
}

static bool is_settled(const Overlap *overlap, uintptr_t start, uintptr_t end)
{
    if (!overlap || !overlap->known)
        return false;
    for (size_t i = 0; i < overlap->count; i++) {
        uintptr_t base = (uintptr_t)overlap->written[i].base;
        if (base < end && start < base + overlap->written[i].bytes)
            return false;
    }
    return true;
}

bool overlap_allows_reading(const Machine *machine, uint64_t address, size_t bytes)
{
    const Launch *launch = machine->launch;
    return !launch->dependent || is_constant(launch, address, address + bytes) ||
           is_settled(launch->overlap, address, address + bytes);
}

static bool has_waited(const Clock *clock)
{
    return clock_knows(clock, (Stamp){clock->cluster, PREVIOUS_GRID, 1}, KNOWN_DONE);
}

void overlap_check(const Access *access, uint64_t address, size_t bytes)
{
    bool writes = access_writes(access->event.kind);
    if (!access->machine->launch->dependent || has_waited(access->clock) ||
        (!writes && overlap_allows_reading(access->machine, address, bytes)))
        return;
    machine_fail(access->machine, &access->event.origin, FAULT_RACE,
                 "in a dependent launch it %s global memory at 0x%" PRIx64
                 "%s before griddepcontrol.wait",
                 writes ? "writes" : "reads", address, writes ? "" : ", which is not constant,");
}

void overlap_wait(Step *step)
{
    clock_learn(&step->warp->clock, PREVIOUS_GRID, 1);
    step->cta->waited = true;
}

void overlap_launch_dependents(Step *step)
{
    step->cta->triggered_early |= !has_waited(&step->warp->clock);
}

void machine_forget_overlap(Overlap *overlap)
{
    free(overlap->written);
    *overlap = (Overlap){.known = false};
}

/* Without memory for the list, later launches are held to the constants, as if it were unknown. */
static void add_written(Overlap *overlap, Span span)
{
    Span *last = overlap->count ? &overlap->written[overlap->count - 1] : NULL;
    if (last && last->base + last->bytes == span.base) {
        last->bytes += span.bytes;
        return;
    }
    if ((overlap->count & (overlap->count - 1)) == 0) {
        Span *longer = reallocarray(overlap->written, 2 * overlap->count + 1, sizeof span);
        if (!longer) {
            machine_forget_overlap(overlap);
            return;
        }
        overlap->written = longer;
    }
    overlap->written[overlap->count++] = span;
}

static void add_footprint(const Machine *machine, const Allocation *allocation,
                          const Footprint *footprint)
{
    Overlap *overlap = machine->launch->overlap;
    for (size_t at = 0, step = 0; overlap->known && at < allocation->bytes; at += step) {
        bool page_written = footprint->written_pages[at / FOOTPRINT_PAGE];
        size_t rest = allocation->bytes - at;
        step = page_written ? SHADOW_CHUNK : FOOTPRINT_PAGE;
        if (page_written && shadow_is_written(machine, footprint->chunks[at / SHADOW_CHUNK]))
            add_written(overlap, (Span){allocation->base + at, rest < step ? rest : step});
    }
}

void overlap_record(const Machine *machine)
{
    const Launch *launch = machine->launch;
    Overlap *overlap = launch->overlap;
    if (!launch->dependent || machine->holds_dependents) {
        machine_forget_overlap(overlap);
        overlap->known = true;
    }
    for (size_t i = 0; i < launch->allocation_count; i++)
        if (machine->footprints[i].chunks)
            add_footprint(machine, &launch->allocations[i], &machine->footprints[i]);
}
