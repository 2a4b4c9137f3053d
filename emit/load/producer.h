/* The producer fills the pipeline: one thread by TMA, or where TMA cannot, warps by cp.async. */
#pragma once

#include "emit/cta/kernel.h"

/* For the whole of each warp that is_producer. */
Val is_producer(const Kernel *k);
void producer(Emit *e, const Kernel *k);
