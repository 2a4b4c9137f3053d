/* The tilings worth an estimate: for each form and cluster, the widths that just fill a wave. */
#pragma once

#include "src/plan/sm90/tiling.h"

/* The fastest tilings that keep the user's choices, fastest first. Returns how many. */
int search_tilings(const Workload *w, bool tries_elastic, Tiling *best, int capacity);
