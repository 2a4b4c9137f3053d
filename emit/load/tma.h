/* Loading an operand's K tiles by TMA. */
#pragma once

#include "emit/cta/kernel.h"

/* This CTA's share of one operand of one tile. */
typedef struct {
    const Gemm *g;
    const Operand *operand;
    Val maps[MAX_B_PARTS], batches[MAX_B_PARTS]; /* of each part */
    Val first_row;
    Val sends, first_line;
    Val receivers; /* a mask of ranks */
    Val policy;
    Val lines;       /* of an elastic tile, that are loaded */
    Val bytes_short; /* of each K tile, from all its senders, where the tokens end early */
} TmaLoader;

TmaLoader tma_loader(Emit *e, const Kernel *k, const Tile *tile, Side side);

/* `slot` is the address of the K tile in the pipeline; the bytes count on `barrier`. */
void tma_load(Emit *e, const TmaLoader *loader, Val k_tile, Val slot, Val barrier);
void tma_prefetch(Emit *e, const TmaLoader *loader, Val k_tile);

/* The first `count` ranks that hold the same rows of this side as we do, as a mask. */
Val sharers_mask(const Kernel *k, Side side, int count);

/*
 * A CTA hands a stage back to itself and to those that send to it. Any other would not hold it
 * back, and so could count its arrival for the next lap in place of a slower CTA's for this one.
 */
Val is_sender(const Operand *o, Val sharer);
Val arrivals_when_empty(const Kernel *k);
