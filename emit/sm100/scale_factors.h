/*
 * The scale factors of mxfp8, mxfp4 and nvfp4, on their way to the ring and on to tensor memory.
 * A slot holds blocks of 128 rows, first the rows' one and then the columns', each as its chunks
 * along K. Tensor memory has them the other way round, since an MMA reads its blocks side by side.
 */
#pragma once

#include "emit/cta/pipeline.h"

/* A K tile's scale factors come to the ring by TMA or with the copiers, and then move on. */
void load_scale_factors(Emit *e, const Kernel *k, const Tile *tile, Val k_tile, Val slot, Val full);
void copy_scale_factors(Emit *e, const Kernel *k, const Tile *tile, Val k_tile, Val slot);
void move_scale_factors(Emit *e, const Gemm *g, Val memory, Val slot_scales);
Val chunk_columns(const Gemm *g, Val memory, int block, int chunk);
