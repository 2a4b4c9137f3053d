/* Issuing tcgen05.mma, with the descriptors and the scale factors that it reads. */
#pragma once

#include "emit/cta/pipeline.h"

/* What the thread that issues MMAs knows. */
typedef struct {
    const Kernel *k;
    Val memory;
    Val descriptors[SIDES]; /* of the ring's first slot */
    Val skipped;            /* columns of scale factors that belong to the tile before */
} Mma;

/* Of a pair, the even CTA issues the MMAs and holds the barriers that they wait on. */
static inline Val is_leader(const Kernel *k)
{
    return eq(rem(k->place[ROWS], k->g->cta_group), 0);
}

Mma mma_open(Emit *e, const Kernel *k, Val memory);
void mma_begin_tile(Emit *e, Mma *mma, Tile *tile);
/* Starts the MMAs of a stage's `i`th K tile. */
void multiply_k_tile(Emit *e, const Mma *mma, Cursor at, int i, Val sums, Val accumulates);

/* Once all our MMAs so far are done, arrives on the barrier in each CTA of the mask. */
void commit(Emit *e, const Gemm *g, Val barrier, Val mask);
