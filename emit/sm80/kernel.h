/*
 * The mma.sync kernel: every warp copies, multiplies and stores. The ring needs no mbarriers. Each
 * stage's copies are one cp.async group, and one CTA barrier a stage says both that the next stage
 * has landed and that all have read this one.
 */
#pragma once

#include "emit/cta/kernel.h"

void sm80_kernel(Emit *e, Kernel *k);
