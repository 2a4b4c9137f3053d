/* The MLP block: [norm,] gate and up, down. */
#pragma once

#include "src/plan/builder/planning.h"

Status plan_mlp(Planning *p);
