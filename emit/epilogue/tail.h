/* The rows past the last group are zeros, plus the residual. Every CTA of the grid has a share. */
#pragma once

#include "emit/cta/kernel.h"

/* epilogue_open does it for the CTA itself; one that takes over another's tile, for that one. */
void clear_tail(Emit *e, const Kernel *k, Val cta_x);
