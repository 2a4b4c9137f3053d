/* From shared memory to accumulators: ldmatrix and mma.sync. */
#pragma once

#include "emit/load/block_scales.h"
#include "emit/widen/widener.h"

/* One warp's state. A k-block is one MMA's depth of K. */
typedef struct {
    const Kernel *k;
    Val acc;                 /* for each 16 of its rows, all of its columns */
    Val products;            /* where MMAs add: the accumulators, unless the plan promotes */
    Val corner[SIDES];       /* within the tile */
    Val places[SIDES];       /* what this lane points ldmatrix at, within a slot */
    Val fragments[SIDES][2]; /* of even and odd k-blocks: one is loaded while the other is used */
    Widener wideners[MOST_WIDENED_BLOCKS]; /* for each 16 of its rows, if the weights are narrow */
} WarpMma;

WarpMma warp_mma_open(Emit *e, const Kernel *k);

static inline int k_blocks_in_tile(const Gemm *g)
{
    return g->tile.k / g->mma.k;
}

static inline int widened_blocks(const Gemm *g)
{
    return widens(g) ? g->sm80.rows / FRAGMENT_ROWS : 0;
}

/* The accumulators of the warp's `block`th 16 rows. */
static inline Fragment acc_rows(const WarpMma *m, int block)
{
    int count = m->k->g->warps.columns / 2;
    return (Fragment){slice(m->acc, block * count, count),
                      {add(m->corner[ROWS], block * FRAGMENT_ROWS), m->corner[COLUMNS]}};
}

/* `stage` is an address, and `k_block` counts through all of its K tiles. */
void load_fragments(Emit *e, const WarpMma *m, Val stage, int k_block);
/* The rows' fragments, if they are widened; `k_stage` counts stages along K. */
void widen_fragments(Emit *e, const WarpMma *m, PipelineState at, Val k_stage, int k_block);
void multiply_fragments(Emit *e, const WarpMma *m, int k_block);

/* If the plan promotes: adds up a K tile's products, under the scales of each 16 rows. */
void promote(Emit *e, const WarpMma *m, const BlockScales *scales);
