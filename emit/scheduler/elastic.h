/*
 * Elastic tiles. Fixed tiles leave the last wave part empty, and the last tile of each group. These
 * cut the tokens into as many even shares as fill the waves, and each MMA is as wide as its share.
 */
#pragma once

#include "emit/cta/kernel.h"

/* The tiles of one dense GEMM: `fewest`, and as many more as fit in the same waves. */
Val elastic_tile_count(Emit *e, const Kernel *k, Val fewest, Val weight_tiles, Val clusters);

/* Sets the pipeline's stages to as many as fit, with room for the widest share in each. */
void elastic_divide_pipeline(Emit *e, Kernel *k, Val weight_tiles);

/* The rows that TMA loads for a share of so many tokens. */
Val elastic_lines(const Operand *o, Val tokens);

/*
 * The first weight tiles cut the tokens into some number of shares, and the rest into one more.
 * This narrows `index` and `count` to the part that has the tile, and returns its first weight
 * tile.
 */
Val elastic_enter_part(Emit *e, Val tiles, Val *index, Val count[SIDES]);

/* Gives the tile the `nth` of so many shares of the tokens from `first_token` to its token_end. */
void elastic_take_share(Emit *e, Tile *tile, Val first_token, Val nth, Val shares);
