/* A plan loaded into one context. Threads may share it. */
#pragma once

#include <stdatomic.h>

#include "src/plan/spec/plan.h"
#include "src/runtime/context.h"
#include "src/runtime/grid.h"
#include "src/runtime/tensor_map.h"

/* One launch of the contract. */
typedef struct {
    CUfunction function;
    Grid grid;
    int most_clusters; /* what a persistent kernel is launched with at most */
} LoadedEntry;

/* What the driver is handed for one launch. It copies them, so they are free again at once. */
typedef struct {
    CUtensorMap maps[MAX_MAPS];
    MapState states[MAX_MAPS];
    GridConfig grid;
    void *params[MAX_PARAMS];
} LaunchArguments;

/* A problem made ready to launch. Another with the same layout needs only its addresses put in. */
typedef struct {
    LaunchArguments launches[MAX_LAUNCHES];
    atomic_flag taken;
    bool laid_out;
    Binding binding;
} Call;

/* The driver compiles when a context first needs a library, so its options live as long as that. */
typedef struct {
    CUlibrary handle;
    CUjit_option options[2];
    void *values[2];
    char log[400];
} Library;

struct sm100emit_kernel {
    Call *last_call; /* all that changes after loading */
    Context context;
    Library library;
    CUmodule module;
    int capability;
    LoadedEntry entries[MAX_LAUNCHES];
    Contract contract;
    Formulas formulas;
};
typedef struct sm100emit_kernel LoadedPlan;

/* `image` is PTX or a cubin, or NULL for the plan's own PTX. */
Status kernel_load(const Context *context, const Plan *plan, const void *image, LoadedPlan **kernel,
                   Error *err);
void kernel_free(LoadedPlan *kernel);
