/* What happens to the sums, and by which path they reach memory. */
#pragma once

#include "src/plan/builder/planning.h"

/* Whether a swapped warpgroup can stage its outputs together. See EpiloguePlan.crew. */
bool rows_suit_crews(const Config *c);

Status resolve_epilogue(Planning *p);
