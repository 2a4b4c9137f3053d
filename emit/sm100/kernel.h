/*
 * The Blackwell kernel. A producer fills the ring, one thread issues the MMAs into tensor memory,
 * epilogue warps finish the sums from there, and a scheduler finds the next tile.
 */
#pragma once

#include "emit/cta/kernel.h"

void sm100_kernel(Emit *e, Kernel *k);
