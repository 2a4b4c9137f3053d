/* Tensor memory's lifetime. Warp 0 of each CTA speaks for it. */
#pragma once

#include "emit/sm100/queue.h"

/* For all threads. The first returns the address. */
Val allocate_tensor_memory(Emit *e, const Kernel *k);
void free_tensor_memory(Emit *e, const Kernel *k, Val memory);

/* Tensor memory is ordered by other barriers only if one of these stands on each side. */
void fence_before_sync(Emit *e);
void fence_after_sync(Emit *e);

static inline Val accumulator(const Gemm *g, Val memory, Slot slot)
{
    return mad(slot.index, g->warps.columns, memory);
}
