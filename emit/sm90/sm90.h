/* The Hopper kernel: a TMA producer, and warpgroups that run wgmma and finish their own sums. */
#ifndef EMIT_SM90_H
#define EMIT_SM90_H

#include "emit/epilogue.h"
#include "emit/ring.h"

void sm90_kernel(Emit *e, Kernel *k);

/* One warpgroup's state. */
typedef struct {
    const Kernel *k;
    Val sums;               /* for each 64 of its rows, the tile's whole width */
    Val first_row;          /* of this warp's 16, within the tile */
    Val descriptors[SIDES]; /* of the ring's first slot */
    Val tokens;             /* of the elastic tile in hand */
} Consumer;

/* `first_row` is the warpgroup's, within the tile. */
Consumer consumer_open(Emit *e, const Kernel *k, Val first_row);

/* The sums of the consumer's `block`th 64 rows. */
static inline Val block_sums(const Consumer *c, int block)
{
    int count = c->k->g->tile.n / 2;
    return slice(c->sums, block * count, count);
}

/* Starts one stage's MMAs. They add to the sums unless `is_first`. */
void multiply_stage(Emit *e, const Consumer *c, Cursor at, Val is_first);
/* For FP8: multiplies one stage, and adds its products to the sums in true fp32. */
void multiply_and_promote(Emit *e, const Consumer *c, Cursor at);

/* The role that loads the tokens under norm_in_loads. */
void norm_loader(Emit *e, const Kernel *k);

/* Finished outputs, which wait in registers and leave a step at a time. */
typedef struct {
    const Consumer *consumer;
    const Finisher *finisher;
    Tile tile;
    Val words, next_step, is_filled;
} Backlog;

Backlog backlog_open(Emit *e, const Consumer *c, const Finisher *f);
void backlog_fill(Emit *e, const Backlog *b, const Tile *tile);
void backlog_store_one(Emit *e, const Backlog *b, const Tile *tile);
/* `tile` is the one in hand, or NULL after the last. */
void backlog_store_all(Emit *e, const Backlog *b, const Tile *tile);

#endif
