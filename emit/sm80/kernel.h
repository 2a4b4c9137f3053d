/*
 * The mma.sync kernel: every warp copies, multiplies and stores. A stage is one cp.async group, and
 * one CTA barrier says both that the next stage has landed and that all have read this one.
 */
#pragma once

#include "emit/cta/kernel.h"

void sm80_kernel(Emit *e, Kernel *k);
