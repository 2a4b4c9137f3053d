/* TMEM's lifetime. Warp 0 of each CTA speaks for it. */
#pragma once

#include "emit/sm100/queue.h"

/* For all threads. The first returns the address. */
Val allocate_tmem(Emit *e, const Kernel *k);
void free_tmem(Emit *e, const Kernel *k, Val tmem);

/* Other barriers order TMEM only if one of these stands "before" and one "after". */
void tmem_fence(Emit *e, const char *when);

static inline Val accumulator(const Gemm *g, Val tmem, QueueSlot slot)
{
    return mad(slot.index, g->warps.columns, tmem);
}
