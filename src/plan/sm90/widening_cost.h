/* How long a tiling of narrow weights takes, in microseconds. */
#pragma once

#include "src/plan/sm90/workload.h"

float widening_time(const Workload *w, const Tiling *t, int64_t tiles);
