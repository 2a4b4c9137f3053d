/* The row-wise kernel: RMSNorm, quantization, or both. */
#pragma once

#include "emit/rowwise/worker.h"

void row_pass_kernel(Emit *e, const Worker *cta, const RowPass *plan);
