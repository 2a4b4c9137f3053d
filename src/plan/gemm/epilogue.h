/* What happens to the accumulators, and by which path they reach memory. */
#pragma once

#include "src/plan/builder/planning.h"

/* Whether a swapped warpgroup can stage its outputs together. See store_warps. */
bool can_pool_stores(const Config *c);

Status resolve_epilogue(Planning *p);
