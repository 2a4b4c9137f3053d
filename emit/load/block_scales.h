/* 128-wide block scales: threads copy them into the pipeline, and promotion multiplies by them. */
#pragma once

#include "emit/cta/fragment.h"
#include "emit/cta/pipeline.h"

/* The cp.async warps bring them, or if there are none, a warp of their own. */
void copy_scales(Emit *e, const Kernel *k, const Tile *tile, Val k_tile, Val slot);
void scale_loader(Emit *e, const Kernel *k);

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
