/* Addresses, and checked access to what they name. */
#pragma once

#include "src/sim/core/core.h"

/* As on the hardware, a shared address is rank << RANK_SHIFT | offset. */
enum { RANK_SHIFT = 24, OFFSET_MASK = (1 << RANK_SHIFT) - 1 };

/* Memory that nothing wrote holds this byte, which makes a NaN in every float type with one. */
enum { POISON = 0xff };

typedef struct {
    Space space;      /* global, shared, param or local */
    Cta *cta;         /* whose shared memory */
    uint64_t address; /* for shared memory, the offset */
} Place;

/* What to add to an address in this space to make it generic. */
uint64_t memory_window(Space space);
Space memory_space_of(uint64_t generic_address);

/* Decodes an address and checks its alignment, a power of two. */
Place memory_place(const Step *step, Space space, uint64_t address, uint32_t alignment);

/* The same, for an address that must be in shared memory. */
Place memory_shared_place(const Step *step, Space space, uint64_t address, uint32_t alignment);

/* These check bounds, lifetime and races, record the access, and return the bytes. */
uint8_t *memory_shared(Access *access, Cta *cta, uint64_t offset, size_t bytes);
uint8_t *memory_global(Access *access, uint64_t address, size_t bytes);
uint8_t *memory_at(const Step *step, Access *access, Place place, size_t bytes);

/* Writes through memory_at. Lanes may race to store the value that is already there. */
void memory_store(const Step *step, Access *access, Place place, const void *value, size_t bytes);

/* For an access from another CTA or by a task: the CTA must have started, and must outlive it. */
void memory_visit(const Access *access, Cta *cta);

/* Where the byte at `offset` of a pattern with rows of `span` bytes (16: no swizzle) lies. */
static inline uint32_t memory_swizzle(uint32_t offset, uint32_t span)
{
    return offset ^ (offset >> 3 & (span - 16));
}
