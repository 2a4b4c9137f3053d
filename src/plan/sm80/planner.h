/* What the parts of the mma.sync planner share. */
#ifndef PLAN_SM80_PLANNER_H
#define PLAN_SM80_PLANNER_H

#include "src/plan/planning.h"

static inline Shape sm80_instruction(const Planning *p)
{
    return (Shape){FRAGMENT_ROWS, 8, p->mma->k};
}

/* The fewest bytes that one load is expected to read, before there is a tile. */
int sm80_grain(const Config *c);

int sm80_propose(const Planning *p, Config *out, int capacity);

#endif
