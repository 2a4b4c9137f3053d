/* What the parts of the SM100 planner share. */
#ifndef PLAN_SM100_PLANNER_H
#define PLAN_SM100_PLANNER_H

#include "src/plan/planning.h"

enum { WIDEST_MMA = 256, MMA_BYTES = 32 /* of a row, along K */ };

/* What an MMA's N must be a multiple of. */
int sm100_width_grain(const Config *c, int cta_group, bool swapped);

/* Settles cta_group, and checks mma_shape against the instruction. */
Status sm100_select_instruction(Planning *p);

int sm100_propose(const Planning *p, Config *out, int capacity);
int sm100_explore(const Planning *p, Config *out, int capacity);

#endif
