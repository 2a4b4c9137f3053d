/* What a tiling may be before it is timed: its registers, its ring and its widths. */
#pragma once

#include "src/plan/sm90/tiling.h"

bool tiling_fits(const Workload *w, const Tiling *t);
int width_grain(const Workload *w, const Tiling *t);
int widest_of(const Workload *w, Tiling t);
void settle_deferral(const Workload *w, Tiling *t, bool one_wave);
