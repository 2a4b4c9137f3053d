/* What a tiling may be before it is timed: its registers, its pipeline and its widths. */
#pragma once

#include "src/plan/sm90/tiling.h"

enum { ROW_STORE_REGISTERS = 8 }; /* more, to store an unaligned output row by row */

bool tiling_fits(const Workload *w, const Tiling *t);
int width_grain(const Workload *w, const Tiling *t);
int widest_of(const Workload *w, Tiling t);
void settle_deferral(const Workload *w, Tiling *t, bool one_wave);

/* Registers that a consumer thread needs, and the most that setmaxnreg can give it. */
int sm90_registers(const Planning *p, bool swapped, int consumer_rows, int columns, int mma_columns,
                   bool defers);
int sm90_register_limit(int consumers, int ctas_per_sm, int producer_registers);
bool sm90_mma_fits(int mma_columns, int consumers, int ctas_per_sm);

/* Under norm_in_loads, whether the norm's warps can hold all of a tile's tokens. */
static inline bool sm90_norm_holds(const Config *c, bool swapped, int columns, int split)
{
    return swapped && split == 1 && columns * (int64_t)c->k <= NORM_MOST_VALUES;
}

/* For a K tile of this depth: how much is widened at a time, and the registers that this adds. */
int sm90_chunk(int depth, int consumer_rows);
int sm90_widening_registers(const Planning *p, int depth, int consumer_rows);

int depth_of(const Workload *w, const Tiling *t);
int k_tile_bytes(const Workload *w, const Tiling *t);
