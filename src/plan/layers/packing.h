/* `rowwise` to and from bf12. */
#pragma once

#include "src/plan/builder/planning.h"

Status plan_packing(Planning *p);
