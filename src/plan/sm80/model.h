/* Automatic choices for mma.sync: a few tiles and splits, ranked by a rough clock count. */
#pragma once

#include "src/plan/builder/planning.h"

static inline Shape sm80_instruction(const Planning *p)
{
    return (Shape){FRAGMENT_ROWS, 8, p->mma->k};
}

/* The fewest bytes that one load is expected to read, before there is a tile. */
int sm80_grain(const Config *c);

int sm80_propose(const Planning *p, Config *out, int capacity);
