/* The Hopper kernel, warp-specialized: a TMA producer, and consumers for wgmma and epilogue. */
#pragma once

#include "emit/cta/kernel.h"

void sm90_kernel(Emit *e, Kernel *k);
