/* The shapes that tcgen05.mma has. */
#pragma once

#include "src/plan/builder/planning.h"

enum { WIDEST_MMA = 256, MMA_BYTES = 32 /* of a row, along K */ };

/* What an MMA's N must be a multiple of. */
int sm100_width_grain(const Config *c, int cta_group, bool swapped);

/* Settles cta_group, and checks mma_shape against the instruction. */
Status sm100_select_instruction(Planning *p);
