/* The producer fills the ring: one thread by TMA, and where TMA cannot, its warps by copying. */
#ifndef EMIT_PRODUCER_H
#define EMIT_PRODUCER_H

#include "emit/ring.h"

/* For the whole of each warp that is_producer. */
Val is_producer(const Kernel *k);
void producer(Emit *e, const Kernel *k);

/*
 * Lets the next kernel launch at the moment that the plan names. Whichever thread leads the loads
 * calls each: after its wait, and when it has no more tiles.
 */
void release_after_wait(Emit *e, const Kernel *k);
void release_at_end(Emit *e, const Kernel *k);

#endif
