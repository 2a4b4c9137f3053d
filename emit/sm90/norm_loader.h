/*
 * RMSNorm inside a GEMM. Each warp holds a few whole rows of tokens in registers, normalizes
 * them, and writes them into the pipeline. A stage is one chunk of each row from each lane.
 */
#pragma once

#include "emit/cta/kernel.h"

void norm_loader(Emit *e, const Kernel *k);
