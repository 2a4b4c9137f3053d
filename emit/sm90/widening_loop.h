/* wgmma on weights that the consumer widens into its own registers. */
#pragma once

#include "emit/sm90/wgmma.h"
#include "emit/widen/widener.h"

typedef struct {
    const Consumer *c;
    Val team;
    Widener blocks[MOST_WIDENED_BLOCKS]; /* one for each 64 of the consumer's rows */
    Val operands[2];                     /* of even and odd chunks */
} WideningConsumer;

WideningConsumer widening_open(Emit *e, const Consumer *c, Val team);
void widening_begin_tile(Emit *e, const WideningConsumer *w, const Tile *tile);

/* How many chunks of a stage are this consumer's. */
int own_chunks(const Gemm *g);

/* Widens one beside the MMAs of the chunk before. Its own then start, and those are done. */
void multiply_chunk(Emit *e, const WideningConsumer *w, StageLoop s, int nth, Val continues);

/* Adds the second team's accumulators to the first's. */
void join_teams(Emit *e, const WideningConsumer *w);
