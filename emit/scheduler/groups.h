/* Grouped GEMMs: ranges of tokens, each with its own weights, given by offsets on the device. */
#pragma once

#include "emit/cta/kernel.h"

/* For all threads. Builds a table in shared memory, meets at a barrier, and counts the tiles. */
void groups_set_up(Emit *e, Kernel *k);
Val groups_end(Emit *e, const Kernel *k); /* of the last group's tokens */

/* Sets the tile's batch and token_end, and turns `index` into one within the group. */
void groups_locate(Emit *e, const Kernel *k, Tile *tile, Val *index, Val *first_token);
