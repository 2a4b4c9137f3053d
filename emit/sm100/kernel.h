/*
 * The Blackwell kernel, warp-specialized. A producer fills the pipeline, one thread issues the MMAs
 * into TMEM, epilogue warps finish the accumulators there, and a scheduler finds the next tile.
 */
#pragma once

#include "emit/cta/kernel.h"

void sm100_kernel(Emit *e, Kernel *k);
