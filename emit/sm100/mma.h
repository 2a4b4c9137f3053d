/* Issuing tcgen05.mma, with the descriptors and the scale factors that it reads. */
#pragma once

#include "emit/cta/pipeline.h"

/* What the thread that issues MMAs knows. */
typedef struct {
    const Kernel *k;
    Val tmem;
    Val descriptors[SIDES]; /* of the pipeline's first slot */
    Val skipped;            /* columns of scale factors that belong to the tile before */
    Val chunks;             /* of widened weights, that it has taken */
} Mma;

Mma mma_open(Emit *e, const Kernel *k, Val tmem);
void mma_begin_tile(Emit *e, Mma *mma, Tile *tile);
/* Starts the MMAs of a stage's `i`th K tile. */
void multiply_k_tile(Emit *e, const Mma *mma, PipelineState at, int i, Val acc, Val accumulates);
/* The same, as each chunk of its weights arrives in TMEM. */
void multiply_widened(Emit *e, const Mma *mma, PipelineState at, int i, Val acc, Val accumulates);

/* Once all our MMAs so far are done, arrives on the barrier in each CTA of the mask. */
void commit(Emit *e, const Gemm *g, Val barrier, Val mask);
