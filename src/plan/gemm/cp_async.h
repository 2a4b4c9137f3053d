/* How threads share out the K tiles of an operand that TMA does not load. */
#pragma once

#include "src/plan/builder/planning.h"

/*
 * Shares the copied operands out among so many warps, a power of two, and adds their arrivals to
 * the ring's. Beyond COPIER_REGISTERS, each thread has use for copier_registers and gets `spare`.
 */
enum { COPIER_REGISTERS = 40 };
Status plan_copier(Planning *p, int warps, int spare_registers);
int copier_registers(const Planning *p, int warps);
int narrowest_grain(const Gemm *g); /* the fewest bytes that a load of either operand reads */
