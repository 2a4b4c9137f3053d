/*
 * The Blackwell kernel. A producer fills the ring, one thread issues the MMAs into tensor memory,
 * epilogue warps finish the sums from there, and a scheduler finds the next tile.
 */
#ifndef EMIT_SM100_H
#define EMIT_SM100_H

#include "emit/ring.h"

void sm100_kernel(Emit *e, Kernel *k);

/* The roles, each for whole warps. `memory` is the address of our tensor memory. */
void multiplier(Emit *e, const Kernel *k, Val memory);
void finishers(Emit *e, const Kernel *k, Val memory);
void scheduler(Emit *e, const Kernel *k);

/* The ways in which a role learns its next tile from the scheduler. */
void read_reply(Emit *e, const Kernel *k, const Tile *tile);
void read_reply_and_clear(Emit *e, const Kernel *k, const Tile *tile);
void read_reply_and_want_more(Emit *e, const Kernel *k, const Tile *tile);

/* The slot of a queue that its `nth` item passes through. */
typedef struct {
    Val index, full, empty;
    Val lap; /* the parity on which it is full; it was empty on the other */
} Slot;

Slot queue_slot(Emit *e, const Kernel *k, const Queue *queue, Val nth);
void queue_set_up(Emit *e, const Kernel *k, const Queue *queue);
void await_empty(Emit *e, Slot slot);
/* Adds one to a count of items, which starts again where slot and parity do. */
void count_item(Emit *e, const Queue *queue, Val count);

/* For all threads. The first returns the address. */
Val allocate_tensor_memory(Emit *e, const Kernel *k);
void free_tensor_memory(Emit *e, const Kernel *k, Val memory);

/* Tensor memory is ordered by other barriers only if one of these stands on each side. */
void fence_before_sync(Emit *e);
void fence_after_sync(Emit *e);

static inline Val accumulator(const Gemm *g, Val memory, Slot slot)
{
    return mad(slot.index, g->sm100.accumulator_columns, memory);
}

/* Of a pair, the even CTA issues the MMAs and holds the barriers that they wait on. */
static inline Val is_leader(const Kernel *k)
{
    return eq(rem(k->place[ROWS], k->g->cta_group), 0);
}

/* What the thread that issues MMAs knows. */
typedef struct {
    const Kernel *k;
    Val memory;
    Val descriptors[SIDES]; /* of the ring's first slot */
    Val skipped;            /* columns of scale factors that belong to the tile before */
} Mma;

Mma mma_open(Emit *e, const Kernel *k, Val memory);
void mma_begin_tile(Emit *e, Mma *mma, Tile *tile);
/* Starts the MMAs of a stage's `i`th K tile. */
void multiply_k_tile(Emit *e, const Mma *mma, Cursor at, int i, Val sums, Val accumulates);

/* Once all our MMAs so far are done, arrives on the barrier in each CTA of the mask. */
void commit(Emit *e, const Gemm *g, Val barrier, Val mask);

/* A K tile's scale factors come to the ring by TMA or with the copiers, and then move on. */
void load_scale_factors(Emit *e, const Kernel *k, const Tile *tile, Val k_tile, Val slot, Val full);
void copy_scale_factors(Emit *e, const Kernel *k, const Tile *tile, Val k_tile, Val slot);
void move_scale_factors(Emit *e, const Gemm *g, Val memory, Val slot_scales);
Val chunk_columns(const Gemm *g, Val memory, int block, int chunk);

#endif
