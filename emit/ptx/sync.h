/* How threads, CTAs and kernels wait for each other. */
#pragma once

#include "emit/ptx/block.h"
#include "src/config/types.h"

/* The CTA's named barriers. 0 is sync_cta's. */
enum { FIRST_TURN_BARRIER = 1, FIRST_STORE_BARRIER = 3 };

/* A value that all lanes have. The shuffle shows the assembler that they agree. */
Val uniform(Emit *e, Val v);

Val from_lane(Emit *e, Val v, Val lane);
/* A bit for each lane in which the predicate holds. */
Val ballot(Emit *e, Val predicate);
Val count_bits(Emit *e, Val bits);

/* True in one lane of a converged warp, always the same. */
Val elected(Emit *e);

/* The address in the CTA of this rank of what lies at `address` in our own shared memory. */
Val in_cta(Emit *e, Val address, Val rank);

/* Waits until the mbarrier's phase of this parity is over. */
void await(Emit *e, Val barrier, Val parity);
/* The same, when other CTAs' threads wrote what it guards. */
void await_peers(Emit *e, Val barrier, Val parity);

void arrive(Emit *e, Val barrier);
/* It publishes nothing: a wider scope would cost a memory barrier. Use it to hand buffers back. */
void arrive_at(Emit *e, Val barrier, Val rank);
void expect_bytes(Emit *e, Val barrier, Val bytes);

/* Publishes this CTA's shared memory to another, for less than a cluster-wide release costs. */
void relay_to(Emit *e, Val barrier, Val rank);
void await_relay(Emit *e, Val barrier, Val parity);

void sync_warp(Emit *e);
void sync_cta(Emit *e);

/* Waits for the kernel before, if the level says to. No global access may come earlier. */
void pdl_wait(Emit *e, PdlLevel level);
/* Lets the next kernel launch, if the level names this moment: PDL_AT_BEGINNING or PDL_AT_END. */
void pdl_release(Emit *e, PdlLevel level, PdlLevel moment);
