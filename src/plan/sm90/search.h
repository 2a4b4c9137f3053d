/* The tilings worth an estimate: for each form and cluster, the widths that just fill a wave. */
#pragma once

#include "src/plan/sm90/tiling.h"

/* A few elastic tilings that between them suit any large M, or none if they do not suit at all. */
enum { ELASTIC_KERNELS = 3 };

/* The fastest tilings that keep the user's choices, fastest first. Returns how many. */
int search_tilings(const Workload *w, bool tries_elastic, Tiling *best, int capacity);
int elastic_tilings(const Workload *w, Tiling out[ELASTIC_KERNELS]);
