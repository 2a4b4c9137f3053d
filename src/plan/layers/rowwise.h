/* The row-wise kernel: RMSNorm, quantization, or both. */
#pragma once

#include "src/plan/layers/layer.h"

Status plan_rowwise(Planning *p);

/* Replaces `x` by a copy: gathered, normalized if asked, and quantized if the layer is. */
void add_row_pass(Planning *layer, const char *role, Activations *x, bool normalizes);
Status require_quantizer(Planning *p, Format format, Field field);
