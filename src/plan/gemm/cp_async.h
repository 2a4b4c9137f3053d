/* How threads share out the K tiles of an operand that TMA does not load. */
#pragma once

#include "src/plan/builder/planning.h"

/* What each thread needs anyway. Beyond them, it has use for cp_async_registers. */
enum { CP_ASYNC_REGISTERS = 40 };

/* Shares the copied operands out among so many warps, a power of two. */
Status plan_cp_async(Planning *p, int warps, int spare_registers);
int cp_async_registers(const Planning *p, int warps);
int narrowest_grain(const Gemm *g); /* the fewest bytes that a load of either operand reads */
