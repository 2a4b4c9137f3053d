#include "src/runtime/launch.h"

#include <inttypes.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "a 32-bit parameter is read from the first half of its formula's value");

/* Points the parameters at their values, which may change afterwards. */
static Status lay_out_launch(const LoadedPlan *kernel, int index, Call *call, Error *err)
{
    const Launch *launch = &kernel->contract.launches[index];
    const LoadedEntry *entry = &kernel->entries[index];
    LaunchArguments *out = &call->launches[index];
    int64_t *values = call->binding.values;
    int64_t tiles = values[launch->clusters], clusters = MIN(tiles, entry->most_clusters);
    REQUIRE(tiles <= MAX_CLUSTERS && clusters * launch->cluster.m <= INT32_MAX,
            "the problem has %" PRId64 " tiles, more than one launch can count", tiles);
    grid_configure(&entry->grid, (int)MAX(clusters, 0), NULL, &out->grid);

    void **next = out->params;
    for (const Param *it = launch->params; it < launch->params + launch->param_count; it++) {
        if (it->type == PARAM_TENSOR_MAP) {
            out->states[it->value].address = 0;
            *next++ = &out->maps[it->value];
        } else if (!it->baked) {
            REQUIRE(it->type != PARAM_S32 || values[it->value] <= INT32_MAX,
                    "the kernel's %s would be %" PRId64 ", which does not fit in 32 bits", it->name,
                    values[it->value]);
            *next++ = &values[it->value];
        }
    }
    return SM100EMIT_OK;
}

static Status lay_out(const LoadedPlan *kernel, const Problem *problem, Call *call, Error *err)
{
    call->laid_out = false;
    TRY(bind_layout(&kernel->contract, &kernel->formulas, problem, &call->binding, err));
    if (!call->binding.written)
        return SM100EMIT_OK;
    TRY(bind_addresses(&kernel->contract, &kernel->formulas, problem, &call->binding, err));
    for (int i = 0; i < kernel->contract.launch_count; i++)
        TRY(lay_out_launch(kernel, i, call, err));
    call->laid_out = true;
    return SM100EMIT_OK;
}

static Status submit(const LoadedPlan *kernel, int index, Call *call, CUstream stream, Error *err)
{
    const Driver *driver = kernel->context.driver;
    const Launch *launch = &kernel->contract.launches[index];
    LaunchArguments *it = &call->launches[index];
    if (it->grid.config.gridDimX == 0)
        return SM100EMIT_OK;
    for (int i = 0; i < launch->map_count; i++)
        TRY(tensor_map_update(driver, kernel->capability, &launch->maps[i], &call->binding,
                              &it->maps[i], &it->states[i], err));
    it->grid.config.hStream = stream;
    return CU(driver, cuLaunchKernelEx,
              (&it->grid.config, kernel->entries[index].function, it->params, NULL), err);
}

static Status launch_through(const LoadedPlan *kernel, const Problem *problem, Call *call,
                             Error *err)
{
    if (call->laid_out && binding_has_layout(&call->binding, problem))
        TRY(bind_addresses(&kernel->contract, &kernel->formulas, problem, &call->binding, err));
    else
        TRY(lay_out(kernel, problem, call, err));
    if (!call->laid_out) /* there is nothing to do */
        return SM100EMIT_OK;

    bool pushed = false;
    Status status = context_enter(&kernel->context, &pushed, err);
    for (int i = 0; !status && i < kernel->contract.launch_count; i++)
        status = submit(kernel, i, call, problem->stream, err);
    return context_leave(&kernel->context, pushed, status, err);
}

/* Out of line, so that its large frame is the business of no other call. */
__attribute__((noinline)) static Status launch_afresh(const LoadedPlan *kernel,
                                                      const Problem *problem, Error *err)
{
    Call call;
    call.laid_out = false;
    return launch_through(kernel, problem, &call, err);
}

/* No thread waits for the kernel's last call: one that finds it taken starts from nothing. */
Status kernel_launch(const LoadedPlan *kernel, const Problem *problem, Error *err)
{
    Call *last = kernel->last_call;
    if (atomic_flag_test_and_set_explicit(&last->taken, memory_order_acquire))
        return launch_afresh(kernel, problem, err);
    Status status = launch_through(kernel, problem, last, err);
    atomic_flag_clear_explicit(&last->taken, memory_order_release);
    return status;
}

size_t kernel_workspace_size(const LoadedPlan *kernel, const Problem *problem)
{
    if (!kernel->contract.workspace_bytes)
        return 0;
    int64_t values[UNREAD_FORMULA + 1];
    bind_sizes(&kernel->contract, &kernel->formulas, problem, values);
    return values[kernel->contract.workspace_bytes];
}
