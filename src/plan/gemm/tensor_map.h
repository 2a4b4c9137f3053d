/* The tensor maps of a GEMM's operands and output. */
#pragma once

#include "src/plan/builder/planning.h"

/* Groups share one A and one C, and each has its own weights. */
Formula batch_count(Planning *p, Tensor tensor);
/* BY_BATCH or 0. Each group has its own terms along the weights, and all batches share theirs. */
unsigned by_batch(const Planning *p, Tensor tensor);

void pass_operand_map(Planning *p, Launch *launch, Tensor tensor, const Operand *o, Formula rows);
void add_output_map(Planning *p, Launch *launch, const char *name, StoreBox box);

/* A map cannot have an empty side. What stands in for one is never read. */
void add_side(Planning *p, TensorMap *map, Formula length, Formula stride_bytes, int box);

/* Ends a map with its batches, and returns the step of their coordinate: 0 broadcasts. */
Formula add_batches(Planning *p, TensorMap *map, Tensor tensor, DataType type);
