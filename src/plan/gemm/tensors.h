/* The tensors that the caller must pass. */
#pragma once

#include "src/plan/builder/planning.h"

void declare_gemm_tensors(Planning *p);

TensorSpec *declare_tensor(Planning *p, Tensor tensor, DataType type, Term batches, Term rows,
                           Term columns);

/* Cuts B and the bias, which are declared whole with so many rows, into the config's parts. */
void declare_parts(Planning *p, int rows);

/* The scales of a tensor of [batches][rows][depth]. */
TensorSpec scale_spec(Planning *p, Format format, Term batches, Term rows, Term depth);
