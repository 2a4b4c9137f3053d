/* A warp finishes its accumulators a subtile at a time: 16 rows, and up to 64 columns. */
#pragma once

#include "emit/cta/fragment.h"
#include "emit/ptx/convert.h"

typedef struct {
    const Kernel *k;
    View c;
    Val features; /* of the output: N, or half of it if gated */
    Val staging;  /* the buffer that the next TMA store leaves from */
    Val other_staging;
    Val factor; /* all the scalar terms */
} EpilogueWarp;

typedef struct {
    const EpilogueWarp *warp;
    const Kernel *k;
    const Gemm *g;
    const Tile *tile;
    Fragment fragment;
    int width;
    Val origin[SIDES]; /* among all the accumulators */
    Val words;         /* which hold first the residual, and then the outputs */
} Subtile;

/* `words` were declared for `all`. */
Subtile subtile_of(const EpilogueWarp *warp, const Tile *tile, Fragment all, Val words, int nth);
int subtile_count(const Gemm *g, int width);
Val declare_words(Emit *e, const Gemm *g, int width);

/* False for one that lies past the end of an elastic tile. */
Val has_tokens(const Subtile *s);

/* Stores output i, and the next too if `run` is 2. */
void store_outputs(Emit *e, const Subtile *s, const char *space, Val address, int i, int run);

/* Where a lane's first output of a subtile lies in C, and how many more are inside from there. */
typedef struct {
    Val first[SIDES], left[SIDES];
} Bounds;

Bounds lane_bounds(Emit *e, const Subtile *s);
/* Swapped, a word holds two tokens. Transposing each 8×8 block gives it two neighbours in a row. */
void transpose_blocks(Emit *e, Val words);
void transpose_bounds(Emit *e, const Kernel *k, Bounds *bounds);
Val slot_is_inside(const Gemm *g, const Bounds *bounds, Side side, int slot);
Val output_is_inside(const Gemm *g, const Bounds *bounds, int output);

/* The address of each of a lane's token slots in a tensor that is shaped like C. */
Val token_addresses(Emit *e, const Subtile *s, View tensor, const Bounds *bounds);
Val output_address(const Gemm *g, Val token_addresses, int output);
