/* From a plan to PTX: a pure function, which gives the same bytes under any C compiler. */
#pragma once

#include "src/plan/spec/plan.h"

/* Appends the plan's module: its contract as a comment, then an entry for each launch. */
Status emit_ptx(const Plan *plan, Text *out, Error *err);
