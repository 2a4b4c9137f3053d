/*
 * The MMA warp turns stages into accumulators. One thread issues each instruction, but
 * the whole warp runs the loops, so that the assembler keeps their state in uniform registers.
 */
#pragma once

#include "emit/cta/kernel.h"

void mma_warp(Emit *e, const Kernel *k, Val tmem);
