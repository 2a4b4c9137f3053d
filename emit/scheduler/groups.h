/* Grouped products: ranges of tokens, each with its own weights, given by offsets on the device. */
#pragma once

#include "emit/cta/kernel.h"

/* For all threads. Builds a table in shared memory, which may be read after a CTA barrier. */
void groups_count_tiles(Emit *e, const Kernel *k);
Val groups_tile_count(Emit *e, const Kernel *k);
Val groups_end(Emit *e, const Kernel *k); /* of the last group's tokens */
/* The table and the count, for a kernel that has nothing else to set up. */
void groups_set_up(Emit *e, Kernel *k);

/* Sets the tile's batch and token_end, and turns `index` into one within the group. */
void groups_locate(Emit *e, const Kernel *k, Tile *tile, Val *index, Val *first_token);
