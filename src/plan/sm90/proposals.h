/* From tilings to configs: the choices that follow from a tiling. */
#pragma once

#include "src/plan/builder/planning.h"

int sm90_propose(const Planning *p, Config *out, int capacity);
int sm90_explore(const Planning *p, Config *out, int capacity);
