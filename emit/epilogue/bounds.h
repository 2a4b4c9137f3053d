/* Where a lane's outputs lie in C, and which of them are inside it. */
#pragma once

#include "emit/epilogue/subtile.h"

/* Where a lane's first output of a step lies in C, and how many more are inside from there. */
typedef struct {
    Val first[SIDES], left[SIDES];
} Reach;

Reach lane_reach(Emit *e, const Finisher *f, const Tile *tile, Fragment step);
/* Swapped, a word holds two tokens. Transposing each 8×8 block gives it two neighbours in a row. */
void turn_words(Emit *e, Val words);
void turn_reach(Emit *e, const Kernel *k, Reach *reach);
Val slot_is_inside(const Gemm *g, const Reach *reach, Side side, int slot);
Val output_is_inside(const Gemm *g, const Reach *reach, int output);

/* The address of each of a lane's token slots in a tensor that is shaped like C. */
Val token_addresses(Emit *e, const Gemm *g, View tensor, const Tile *tile, const Reach *reach,
                    int width);
Val output_address(const Gemm *g, Val token_addresses, int output);
