/* From a plan to PTX: a pure function, which gives the same bytes under any C compiler. */
#ifndef EMIT_EMIT_H
#define EMIT_EMIT_H

#include "src/plan/plan.h"

/* Appends the plan's module. */
Status emit_ptx(const Plan *plan, Text *out, Error *err);

#endif
