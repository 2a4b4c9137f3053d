/*
 * Split-K. Every slice sends its partial sums away in units of one subtile. Whoever owns a
 * unit adds its slices in order, so the bits never vary, and finishes it like any other subtile.
 */
#pragma once

#include "emit/epilogue/subtile.h"

void split_send(Emit *e, const Kernel *k, const Tile *tile, Fragment f);

/* Within a cluster, the CTAs own the units in turn and receive them in shared memory. */
void split_set_up(Emit *e, const Kernel *k);
void split_await_vacant_stages(Emit *e, const Kernel *k);
void split_sum_own_units(Emit *e, const EpilogueWarp *w, const Tile *tile);

/* Otherwise the units go through workspace to a kernel of their own, which calls these. */
Val slice_address(const Kernel *k, Val buffer, Val position, Val slice);
void sum_unit(Emit *e, const EpilogueWarp *w, const Tile *tile, Val unit, Val slices);

static inline bool split_leaves_kernel(const Kernel *k)
{
    return k->g->split.reduction == IN_WORKSPACE && !k->is_reducer;
}
