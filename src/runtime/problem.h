/* A caller's problem, as the arguments of a launch contract. */
#ifndef RUNTIME_PROBLEM_H
#define RUNTIME_PROBLEM_H

#include "src/runtime/formulas.h"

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

/* A set of tensors has a bit for each. This is the set of those that are not NULL. */
static inline unsigned problem_given(const Problem *problem)
{
    unsigned given = 0;
#pragma GCC unroll 32
    for (int t = TENSOR_COUNT - 1; t >= 0; t--)
        given = 2 * given + (problem_tensor(problem, t)->data != NULL);
    return given;
}

static inline Tensor first_of(unsigned tensors)
{
    return __builtin_ctz(tensors);
}

/* The value of every term when only the sizes are known: enough for each TensorSpec's shape. */
Status problem_measure(const Contract *contract, const Problem *problem, int64_t values[MAX_TERMS],
                       Error *err);

/* Refuses a problem that no kernel could take. */
Status problem_check(const Problem *problem, Error *err);

/* A tensor as a kernel sees it: no stride is left to a default. */
typedef struct {
    int64_t address; /* 0 if it is absent or empty */
    int64_t batches, rows, columns;
    int64_t batch_stride, row_stride, column_stride;
    int bits;
} View;

/* `values` holds the terms of the shape. A side of length 1 gets a dense, aligned stride. */
View view_of(const TensorSpec *spec, const sm100emit_tensor *tensor, const int64_t *values);

/* The most bytes, up to `limit`, that the address and every stride in use are multiples of. */
int view_alignment(const View *view, int limit);

/* A problem that fits a contract, ready to launch. */
typedef struct {
    int64_t values[UNREAD_TERM + 1];
    int64_t output; /* the address of something that is written; 0 if there is nothing to do */
} Binding;

/* The problem has passed problem_check. The first sets only the terms that read no tensor. */
void problem_bind_sizes(const Contract *contract, const Formulas *formulas, const Problem *problem,
                        Binding *binding);
Status problem_bind(const Contract *contract, const Formulas *formulas, const Problem *problem,
                    Binding *binding, Error *err);

#endif
