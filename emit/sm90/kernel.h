/* The Hopper kernel: a TMA producer, and warpgroups that run wgmma and finish their own sums. */
#pragma once

#include "emit/cta/kernel.h"

void sm90_kernel(Emit *e, Kernel *k);
