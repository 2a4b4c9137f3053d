/* A caller's problem, as the arguments of a launch contract. */
#ifndef RUNTIME_PROBLEM_H
#define RUNTIME_PROBLEM_H

#include "src/plan/contract.h"

typedef sm100emit_problem Problem;

_Static_assert(sizeof(Problem) == offsetof(Problem, a) + TENSOR_COUNT * sizeof(sm100emit_tensor),
               "a problem ends in one member for each Tensor, in the same order");

static inline const sm100emit_tensor *problem_tensor(const Problem *problem, Tensor tensor)
{
    return (const sm100emit_tensor *)((const char *)problem + offsetof(Problem, a)) + tensor;
}

static inline void problem_set_tensor(Problem *problem, Tensor tensor, sm100emit_tensor value)
{
    *(sm100emit_tensor *)problem_tensor(problem, tensor) = value;
}

/* The value of every term when only the sizes are known: enough for each TensorSpec's shape. */
Status problem_measure(const Contract *contract, const Problem *problem, int64_t values[MAX_TERMS],
                       Error *err);

#endif
