/*
 * A GEMM reads each operand many times over, and an unaligned one slowly. So it may pay to
 * copy such an operand once, into aligned workspace, in a launch of its own.
 */
#pragma once

#include "src/plan/builder/planning.h"

void propose_repacks(const Planning *p); /* sets those that pay in the config */
Status resolve_repacks(Planning *p);
Launch *add_repacking_launch(Planning *p); /* or NULL; the GEMM then reads its copies */
