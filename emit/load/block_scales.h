/* 128-wide block scales: threads copy them into the pipeline, and promotion multiplies by them. */
#pragma once

#include "emit/cta/fragment.h"
#include "emit/cta/pipeline.h"

/* Where each thread finds its scales of a tile's first K tile, a round of the threads at a time. */
enum { SCALE_TABLES = 2, MOST_SCALE_ROUNDS = 32 };
typedef struct {
    Val first[SCALE_TABLES][MOST_SCALE_ROUNDS];
} ScaleSources;

/* One kind of scales, which has up to two tables in each slot of the pipeline. */
typedef struct {
    int (*count)(const Gemm *g, int table);
    Val (*source)(const Kernel *k, const Tile *tile, int table, Val nth);
    void (*copy)(Emit *e, const Kernel *k, const ScaleSources *s, Val k_tile, Val slot_scales);
} ScaleCopier;

extern const ScaleCopier block_scale_copier;

/* The cp.async warps copy them, or if there are none, a warp of their own. */
static inline int scale_threads(const Gemm *g)
{
    return MAX(g->warps.cp_async, 1) * WARP;
}

Val nth_scale(const Kernel *k, int round);
Val has_nth_scale(const Kernel *k, int round, int count);

#define FOR_SCALE_ROUNDS(e, k, round, count)                                \
    for (int round = 0; (round)*scale_threads((k)->g) < (count); (round)++) \
        WHEN(e, has_nth_scale(k, round, count))

/* The row of its tensor that lies so far into the tile. Rows past the edge repeat the last. */
Val tensor_row(const Kernel *k, const Tile *tile, Side side, Val offset);
View scales_of(const Kernel *k, Side side);

/* The scales of a fragment: for a lane's two rows, and for its columns. */
typedef struct {
    Val of[SIDES];
} BlockScales;

/* The fragment begins at a multiple of its width. Without block scales, this reads nothing. */
BlockScales read_scales(Emit *e, const Kernel *k, Val slot_scales, Fragment f);
void add_scaled(Emit *e, const Gemm *g, const BlockScales *scales, Val acc, Val products);
