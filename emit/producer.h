/* The producer: one thread that fills the ring by TMA. */
#ifndef EMIT_PRODUCER_H
#define EMIT_PRODUCER_H

#include "emit/ring.h"

/* For the whole producer warp. */
void producer(Emit *e, const Kernel *k);

/*
 * Lets the next kernel launch at the moment that the plan names. Whichever thread leads the loads
 * calls each: after its wait, in each stage, and when it has no more tiles.
 */
void release_after_wait(Emit *e, const Kernel *k);
void release_near_end(Emit *e, const Kernel *k, const Tile *tile, Val k_stage);
void release_at_end(Emit *e, const Kernel *k);

#endif
