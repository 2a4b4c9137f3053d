/* How many tiles a problem has. */
#pragma once

#include "emit/cta/kernel.h"

/* Slices of K that are tiles of their own, and not shared out within a cluster. */
Val slices_in_index(const Kernel *k);
Val spans(const Kernel *k, Side side, Val extent);

/* Tiles that one row of tiles has: across the weights, and through the slices of K. */
Val tiles_across(const Kernel *k);
