/* bf16 to bf12 and back. A warp takes a row. */
#pragma once

#include "emit/rowwise/worker.h"
#include "src/plan/spec/bf12.h"

void packing_kernel(Emit *e, const Worker *w, Bf12Step step);
