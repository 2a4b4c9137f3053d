/* What asynchronous work does to an mbarrier. */
#pragma once

#include "src/sim/core/memory.h"

typedef struct Mbarrier Mbarrier;

/* The barrier at a shared offset. Its mbarrier.init must come before the task. */
Mbarrier *mbarrier_for_task(const Task *task, Cta *cta, uint64_t offset);

/* An async access that is over for whoever sees the barrier's current phase complete. */
Access mbarrier_access(const Mbarrier *barrier, const Task *task, AccessKind kind);

/* Counts the bytes of such accesses. */
void mbarrier_complete_tx(Mbarrier *barrier, const Task *task, uint32_t bytes);

/* One arrival. Whoever sees the phase complete learns that the agent has reached this time. */
void mbarrier_arrive_for_task(Mbarrier *barrier, const Task *task, Agent agent, uint32_t time);

/* Makes the current phase wait for one more arrival. */
void mbarrier_add_pending(Mbarrier *barrier);

/* fence.mbarrier_init: a relaxed signal is now enough to publish the warp's barriers. */
void mbarrier_fence_inits(const Warp *warp);
