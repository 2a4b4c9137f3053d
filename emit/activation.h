/* The epilogue's functions, in fp32. Each is right at the infinities and passes NaN on. */
#ifndef EMIT_ACTIVATION_H
#define EMIT_ACTIVATION_H

#include "emit/ptx.h"
#include "src/plan/gemm.h"

/* Replaces the register x by its activation, times `up` if the function is gated. */
void activate(Emit *e, const EpiloguePlan *plan, Val x, Val up);

#endif
