/* A problem as the cost models see it, and the parts of its time that they share. */
#pragma once

#include "src/plan/sm90/tiling.h"

Workload workload_of(const Planning *p, int m);

/* Tiles of a whole cluster along a side of one GEMM, and in all. */
float spans_along(const Workload *w, const Tiling *t, Side side);
int64_t cluster_tiles_of(const Workload *w, const Tiling *t);
bool has_odd_width(const Tiling *t); /* no multiple of 16, and not the narrowest */
int cluster_ctas(const Tiling *t);
int resident_clusters(const Workload *w, const Tiling *t);

/* Areas count tiles of 128×256, and rows count 128 bytes each. */
enum { FULL_TILE = 128 * 256 };
static inline float tile_area(const Tiling *t)
{
    return (float)(t->tile[ROWS] * t->tile[COLUMNS]) / FULL_TILE;
}

float slowest_of(const Workload *w, const float *limits, int count);
float memory_time(const Workload *w, float token_passes, float weight_passes);
float awkward_stores(const Workload *w, const Tiling *t);

/* Rounded up. The library does not link libm. */
int square_root(int64_t square);
