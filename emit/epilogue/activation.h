/* The epilogue's functions, in fp32. Each is right at the infinities and passes NaN on. */
#pragma once

#include "emit/ptx/block.h"
#include "src/plan/spec/gemm.h"

/* Replaces the register x by its activation, times `up` if the function is gated. */
void activate(Emit *e, const EpiloguePlan *plan, Val x, Val up);
