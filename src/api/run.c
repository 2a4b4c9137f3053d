/* The one call, and the kernels that the library keeps for it. */
#include "src/api/api.h"
#include "src/runtime/dispatch.h"
#include "src/runtime/launch.h"
#include "src/runtime/memo.h"
#include "src/runtime/store.h"

/* With nothing to write, there is no need of a kernel or even of a GPU. */
static bool is_empty(const Config *config, const Problem *problem)
{
    bool n_is_output = !config || kind_is_one_gemm(config->kind);
    return problem->m == 0 || problem->batch == 0 || (n_is_output && problem->n == 0);
}

Status sm100emit_run(const Config *config, const Problem *problem, Error *err)
{
    Problem spare;
    TRY(problem_accept(&problem, &spare, err));
    if (is_empty(config, problem))
        return SM100EMIT_OK;
    Context context;
    TRY(dispatch_context(problem, &context, err));

    const LoadedPlan *kernel = NULL;
    if (problem->workspace) {
        TRY(dispatch(&context, config, problem, true, &kernel, err));
        if (kernel_workspace_size(kernel, problem) <= problem->workspace_bytes)
            return kernel_launch(kernel, problem, err);
    }
    TRY(dispatch(&context, config, problem, false, &kernel, err));
    return kernel_launch(kernel, problem, err);
}

Status sm100emit_best_kernel(const Config *config, const Problem *problem,
                             const LoadedPlan **kernel, Error *err)
{
    CLEAR_RESULT(kernel);
    Context context;
    Problem spare;
    TRY(problem_accept(&problem, &spare, err));
    TRY(dispatch_context(problem, &context, err));
    return dispatch(&context, config, problem, true, kernel, err);
}

Status sm100emit_use_table(const Table *table, Error *err)
{
    return dispatch_use_table(table, err);
}

void sm100emit_unload_all(void)
{
    memo_clear();
    store_clear();
    context_release_all();
}
