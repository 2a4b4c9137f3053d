/* Narrow weights reach tcgen05.mma through TMEM. The epilogue's warps put them there. */
#pragma once

#include "emit/sm100/queue.h"
#include "emit/widen/widener.h"

/* The TMEM address of a chunk: a column holds two values of k. */
Val operand_columns(const Gemm *g, Val tmem, QueueSlot slot);

/* `tmem` is at the warp's first lane. `chunks` counts those that it has widened. */
void widen_tile(Emit *e, const Widener *w, const Tile *tile, PipelineState get, Val tmem,
                Val chunks);
