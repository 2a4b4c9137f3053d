/* From a config that names its mma_shape to a Gemm: the parts that every target shares. */
#pragma once

#include "src/plan/builder/planning.h"

Status resolve_kernel(Planning *p);
