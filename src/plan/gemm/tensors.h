/* The tensors that the caller must pass. */
#pragma once

#include "src/plan/gemm/problem.h"

void declare_gemm_tensors(Planning *p);
/* A layer's A and C, and its residual and norm weights if it has them. */
void declare_rows(Planning *p, Formula a_rows, Formula c_columns);

/* stored_length, as a formula. */
Formula stored_columns(Planning *p, DataType type, Formula values);
/* Only the heads tell how long the list is, so it is declared as its first entry. */
void declare_bf12_tables(Planning *p, Tensor heads, Tensor exceptions, Formula batches,
                         Formula rows);

TensorSpec *declare_tensor(Planning *p, Tensor tensor, DataType type, Formula batches, Formula rows,
                           Formula columns);

/* Cuts B and the bias, which are declared whole with so many rows, into the config's parts. */
void declare_parts(Planning *p, int rows);

/* The scales of a tensor of [batches][rows][depth]. */
TensorSpec scale_spec(Planning *p, Format format, Formula batches, Formula rows, Formula depth);

/* Those that the weights' format has. */
void declare_weight_scales(Planning *p, Tensor scales, Tensor zero_points, Formula batches,
                           Formula rows, Formula depth);
