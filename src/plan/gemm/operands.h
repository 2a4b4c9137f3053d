/* How each operand's K tile lies in shared memory, and who loads it. */
#pragma once

#include "src/plan/builder/planning.h"

/* Lays out a K tile's block128 scales. */
void plan_block_scales(Gemm *g);

Status resolve_operands(Planning *p);
