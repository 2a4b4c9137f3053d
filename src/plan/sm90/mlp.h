/* What suits an MLP block, as measured on an H100. */
#pragma once

#include "src/plan/builder/planning.h"

const char *sm90_norm_obstacle(const Planning *p);
void sm90_advise_mlp(Planning *p, bool is_first, bool norm_in_loads);
