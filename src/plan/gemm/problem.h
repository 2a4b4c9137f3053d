/* What a GEMM computes: its types, layouts and alignments. */
#pragma once

#include "src/plan/builder/planning.h"

Status resolve_problem(Planning *p);
void settle_types(Planning *p); /* and the formats, and the MMA if there is one */
Status resolve_types(Planning *p);
Status check_format(Planning *p, Format format, Field field);

/* Unless the user promises more, rows are taken to be dense. */
void settle_alignment(Planning *p, Field field, DataType type, int row_length);

Parts parts_of(const Config *c, int rows);

/* The most rows, up to 256, that every part begins at a multiple of. */
int parts_grain(const Config *c);

/* Of TENSOR_A or TENSOR_B: as the caller has it, and after any repacking. */
int callers_alignment(const Config *c, Tensor operand);
int loaded_alignment(const Config *c, Tensor operand);

/* Whether an operand, TENSOR_A or TENSOR_B, is one that TMA cannot load. */
bool needs_cp_async(const Planning *p, Tensor operand);
