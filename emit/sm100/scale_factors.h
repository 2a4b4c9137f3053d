/*
 * The scale factors of mxfp8, mxfp4 and nvfp4, on their way to the pipeline and on to TMEM.
 * A slot holds blocks of 128 rows, first the rows' one and then the columns', each as its chunks
 * along K. TMEM has them the other way round, since an MMA reads its blocks side by side.
 */
#pragma once

#include "emit/cta/pipeline.h"

/* A K tile's scale factors come to its stage by TMA or by cp.async, and then move on. */
void load_scale_factors(Emit *e, const Kernel *k, const Tile *tile, Val k_tile, Val slot, Val full);
void copy_scale_factors(Emit *e, const Kernel *k, const Tile *tile, Val k_tile, Val slot);
void move_scale_factors(Emit *e, const Gemm *g, Val tmem, Val slot_scales);
Val chunk_columns(const Gemm *g, Val tmem, int block, int chunk);
