/* A warp finishes its accumulators a subtile at a time. Its words hold first the residual, then the
 * outputs. */
#pragma once

#include "emit/cta/fragment.h"

/* One warp's state. */
typedef struct {
    const Kernel *k;
    View c;
    Val features; /* of the output: N, or half of it if gated */
    Val staging;  /* the buffer that the next TMA store leaves from */
    Val other_staging;
    Val factor; /* alpha, times the scales that the whole tile shares */
} Finisher;

int step_count(const Gemm *g, int width);
Fragment step_of(const Gemm *g, Fragment all, int step);
/* False for a step that lies past the end of an elastic tile. */
Val step_has_tokens(const Gemm *g, const Tile *tile, Fragment step);
int word_count(const Gemm *g, int width);
Val declare_words(Emit *e, const Gemm *g, int width);
/* The step's share of the words that were declared for all these sums. */
Val words_of_step(const Gemm *g, Val words, Val sums, Fragment step);

/* Stores output i, and the next too if `run` is 2. */
void store_outputs(Emit *e, const Gemm *g, const char *space, Val address, Val words, int i,
                   int run);
