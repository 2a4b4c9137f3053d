/* Which tiles a CTA computes. Every role walks the same sequence on its own. */
#ifndef EMIT_SCHEDULER_H
#define EMIT_SCHEDULER_H

#include "emit/kernel.h"

#define FOR_TILES(e, name, k)                                     \
    for (Tile name = tile_loop_open(e, k), *once = &(name); once; \
         tile_loop_close(e, k, &(name)), once = NULL)
Tile tile_loop_open(Emit *e, const Kernel *k);
void tile_loop_close(Emit *e, const Kernel *k, const Tile *tile);

/* Fills in the rest of a tile from its index. */
void locate_tile(Emit *e, const Kernel *k, Tile *tile);

/* Not for schedules that the target drives through next_tile. */
Val is_last_tile(Emit *e, const Kernel *k, const Tile *tile);

/* Tiles that one row of tiles has: across the weights, and through the slices of K. */
Val tiles_across(const Kernel *k);
Val dense_tile_count(Emit *e, const Kernel *k);

#endif
