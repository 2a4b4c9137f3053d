/* Who names the tile: the user, a tuning table, the small-M rule, or the target's own model. */
#pragma once

#include "src/plan/builder/planning.h"

/* Settles what is computed, finds a tile and adds the launches. It declares no tensors. */
Status plan_gemm(Planning *p);

const FamilyPlanner *family_planner(Target target);
