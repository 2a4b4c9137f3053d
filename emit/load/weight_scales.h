/* The scales and zero points of weights that are widened: threads copy them into the pipeline. */
#pragma once

#include "emit/load/block_scales.h"

/* Where the first group of the tile's `row`th weight row lies in global memory. */
Val groups_source(const Kernel *k, const Tile *tile, const GroupTable *table, Val row);
/* How far the first group of a K tile lies from that. */
Val groups_offset(const Gemm *g, const GroupTable *table, Val k_tile);

extern const ScaleCopier weight_scale_copier;
