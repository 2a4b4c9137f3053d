/* A caller's problem, as the arguments of a launch contract. */
#pragma once

#include "src/plan/spec/contract.h"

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

/* Whether one tensor map can span b and b_part2: a stride is positive and under 2^40 bytes. */
static inline bool problem_parts_join(const Problem *problem)
{
    const sm100emit_tensor *gates = &problem->b, *ups = &problem->b_part2;
    uintptr_t x = (uintptr_t)gates->data, y = (uintptr_t)ups->data;
    int64_t dense = problem->k;
    return !x || !y ||
           (x != y && (MAX(x, y) - MIN(x, y)) >> 40 == 0 &&
            gates->batch_stride == ups->batch_stride &&
            (gates->row_stride ? gates->row_stride : dense) ==
                (ups->row_stride ? ups->row_stride : dense));
}

void problem_scalars(const Problem *problem, int64_t args[ARG_TENSORS]);

/* The value of every formula when only the sizes are known: enough for each TensorSpec's shape. */
void problem_measure(const Contract *contract, const Problem *problem,
                     int64_t values[MAX_FORMULAS]);

/*
 * Refuses a problem that no kernel could take. One from another release's header is copied to
 * `spare`, with zeros for the members that it lacks, and `*given` then points there.
 */
Status problem_accept(const Problem **given, Problem *spare, Error *err);

/* A tensor as a kernel sees it: no stride is left to a default. */
typedef struct {
    int64_t address; /* 0 if it is absent or empty */
    int64_t batches, rows, columns;
    int64_t batch_stride, row_stride, column_stride;
    int bits;
} TensorView;

/* `values` holds the formulas of the shape. A side of length 1 gets a dense, aligned stride. */
TensorView view_of(const TensorSpec *spec, const sm100emit_tensor *tensor, const int64_t *values);

/* The most bytes, up to `limit`, that the address and every stride in use are multiples of. */
static inline int view_alignment(const TensorView *view, int limit)
{
    uint64_t strides = view->row_stride | view->batch_stride;
    return power_of_two_in((int64_t)((uint64_t)view->address * 8 | strides * view->bits),
                           8 * limit) /
           8;
}

/* For functions that take an `err`: refuses the caller's problem unless the condition holds. */
#define REQUIRE(condition, ...)                                 \
    do {                                                        \
        if (__builtin_expect(!(condition), false))              \
            return fail(err, SM100EMIT_EARGUMENT, __VA_ARGS__); \
    } while (0)
