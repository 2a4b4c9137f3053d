/* Which tiles a CTA computes. Every role walks the same sequence on its own. */
#pragma once

#include "emit/cta/pipeline.h"

#define FOR_TILES(e, name, k)                                     \
    for (Tile name = tile_loop_open(e, k), *once = &(name); once; \
         tile_loop_close(e, k, &(name)), once = NULL)
Tile tile_loop_open(Emit *e, const Kernel *k);
void tile_loop_close(Emit *e, const Kernel *k, const Tile *tile);

/*
 * Finding a tile takes divisions, during which a role that feeds tensor cores would leave them
 * idle. So the producer, which runs ahead, may leave the answer as tile_info with the tile's
 * first stage. FOR_TURNS gives only the index, the turn and the range of K; learn_tile the rest.
 */
#define FOR_TURNS(e, name, k)                                     \
    for (Tile name = turn_loop_open(e, k), *once = &(name); once; \
         tile_loop_close(e, k, &(name)), once = NULL)
Tile turn_loop_open(Emit *e, const Kernel *k);
void announce_tile(Emit *e, PipelineState writer, const Tile *tile);
void learn_tile(Emit *e, PipelineState reader, Tile *tile);

/* Finds where the tile of this index lies. */
void locate_tile(Emit *e, const Kernel *k, Tile *tile);

/* Whether the pipeline still holds the tile's tokens, from the tile before. */
Val keeps_tokens(const Kernel *k, const Tile *tile);

/* Not for schedules that the target drives through next_tile. */
Val is_last_tile(Emit *e, const Kernel *k, const Tile *tile);

void count_dense_tiles(Emit *e, Kernel *k);
