/* A plan loaded into one context. Nothing in it changes afterwards, so threads may share it. */
#ifndef RUNTIME_KERNEL_H
#define RUNTIME_KERNEL_H

#include "src/plan/plan.h"
#include "src/runtime/context.h"
#include "src/runtime/grid.h"
#include "src/runtime/problem.h"

/* One launch of the contract. */
typedef struct {
    CUfunction function;
    Grid grid;
    int most_clusters; /* what a persistent kernel is launched with at most */
} Entry;

struct sm100emit_kernel {
    Context context;
    CUmodule module;
    int capability;
    Entry entries[MAX_LAUNCHES];
    Contract contract;
    Formulas formulas;
};
typedef struct sm100emit_kernel Kernel;

/* `image` is PTX or a cubin, or NULL for the plan's own PTX. */
Status kernel_load(const Context *context, const Plan *plan, const void *image, Kernel **kernel,
                   Error *err);
void kernel_free(Kernel *kernel);

/* The problem has passed problem_check. */
size_t kernel_workspace_size(const Kernel *kernel, const Problem *problem);
Status kernel_launch(const Kernel *kernel, const Problem *problem, Error *err);

#endif
