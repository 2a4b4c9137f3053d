/* Weights, and their bias, that come in several tensors and count as one. */
#pragma once

#include "emit/cta/kernel.h"

/* Of a value for each part, the one of the part that has this row. */
Val of_part(const Parts *parts, Val row, const Val values[MAX_B_PARTS]);

/* The address of a row of B, or of an element of the bias. */
Val address_in_parts(const Kernel *k, Tensor tensor, DataType type, Val batch, Val row);
