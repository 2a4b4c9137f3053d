/* Tensors in the workspace, and the small kernels that fill them. */
#pragma once

#include "src/plan/builder/planning.h"

/* Where a tensor lies: with the caller, or in the workspace. */
typedef struct {
    RowAccess format;
    Formula parts[PART_COUNT];
} Buffer;

/* One that has been declared. */
Buffer callers_buffer(Planning *p, Tensor tensor);
Buffer scratch_buffer(Planning *p, TensorSpec shape);
Buffer scratch_matrix(Planning *p, DataType type, Formula rows, Formula columns);
Buffer scratch_vector(Planning *p, DataType type, Formula length);

void bind_tensor(Planning *p, Tensor tensor, Buffer buffer);

/* Adds a kernel whose CTAs stride over `items`. */
Launch *add_worker(Planning *p, const KernelSpec *choices, int threads, Formula items);

/* A multiple of a warp, which gives each thread about `each` of `count` things. */
int threads_for(int count, int each, int most);
