/* The producer fills the ring: one thread by TMA, and where TMA cannot, its warps by copying. */
#pragma once

#include "emit/cta/kernel.h"

/* For the whole of each warp that is_producer. */
Val is_producer(const Kernel *k);
void producer(Emit *e, const Kernel *k);
