/* From shared memory to sums: ldmatrix and mma.sync. */
#pragma once

#include "emit/load/block_scales.h"

/* One warp's state. A step is one MMA's depth of K. */
typedef struct {
    const Kernel *k;
    Val sums;                /* for each 16 of its rows, all of its columns */
    Val products;            /* where MMAs add: the sums, unless the plan promotes */
    Val corner[SIDES];       /* within the tile */
    Val places[SIDES];       /* what this lane points ldmatrix at, within a slot */
    Val fragments[SIDES][2]; /* of even and odd steps: one is loaded while the other is used */
} Multiplier;

Multiplier multiplier_open(Emit *e, const Kernel *k);

static inline int steps_in_k_tile(const Gemm *g)
{
    return g->tile.k / g->mma.k;
}

/* The sums of the warp's `block`th 16 rows. */
static inline Fragment row_of_sums(const Multiplier *m, int block)
{
    int count = m->k->g->warps.columns / 2;
    return (Fragment){slice(m->sums, block * count, count),
                      {add(m->corner[ROWS], block * FRAGMENT_ROWS), m->corner[COLUMNS]}};
}

/* `stage` is an address, and `step` counts through all of its K tiles. */
void load_fragments(Emit *e, const Multiplier *m, Val stage, int step);
void multiply_fragments(Emit *e, const Multiplier *m, int step);

/* If the plan promotes: adds a K tile's products to the sums, under the scales of each 16 rows. */
void promote(Emit *e, const Multiplier *m, const BlockScales *scales);
