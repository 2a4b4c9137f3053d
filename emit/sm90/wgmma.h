/* Issuing wgmma. */
#pragma once

#include "emit/cta/pipeline.h"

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
