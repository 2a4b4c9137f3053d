/* Issuing wgmma. */
#pragma once

#include "emit/cta/fragment.h"
#include "emit/cta/pipeline.h"

/* One warpgroup's state. */
typedef struct {
    const Kernel *k;
    Val acc;                /* for each 64 of its rows, the tile's whole width */
    Val first_row;          /* of this warp's 16, within the tile */
    Val descriptors[SIDES]; /* of the pipeline's first slot */
    Val tokens;             /* of the elastic tile in hand */
} Consumer;

/* `first_row` is the warpgroup's, within the tile. */
Consumer consumer_open(Emit *e, const Kernel *k, Val first_row);

/* This warp's part of the consumer's `block`th 64 rows. */
static inline Fragment block_of(const Consumer *c, int block)
{
    int count = c->k->g->tile.n / 2;
    return (Fragment){slice(c->acc, block * count, count), {add(c->first_row, block * WGMMA_ROWS)}};
}

/* Starts one stage's MMAs, which accumulate unless `is_first`, and awaits the stage's before. */
void multiply_stage(Emit *e, const Consumer *c, PipelineState at, Val is_first);
/* For FP8: multiplies one stage, and adds its products to the accumulators in true fp32. */
void multiply_and_promote(Emit *e, const Consumer *c, PipelineState at);
