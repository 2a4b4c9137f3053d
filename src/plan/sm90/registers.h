/* What a consumer needs of registers, and can have. */
#pragma once

#include "src/plan/builder/planning.h"

enum { ROW_STORE_REGISTERS = 8 }; /* more, to store an unaligned output row by row */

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
