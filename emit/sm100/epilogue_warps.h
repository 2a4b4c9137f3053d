/* The epilogue warps: each takes 16 lanes of an accumulator to the shared epilogue. */
#pragma once

#include "emit/cta/kernel.h"

void epilogue_warps(Emit *e, const Kernel *k, Val tmem);
