/* A Gemm's launches: names, parameters, tensor maps and grids. */
#pragma once

#include "src/plan/builder/planning.h"

void add_gemm_launches(Planning *p);

/* Slices of so many K tiles that K has; 1 if `tiles` is 0. */
Formula slice_count(Planning *p, int tiles);
