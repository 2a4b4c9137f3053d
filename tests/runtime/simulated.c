/* The kinds of failure on the simulator, which can also pretend to be other machines. */
#include <sys/wait.h>
#include <unistd.h>

#include "src/runtime/dispatch.h"
#include "src/runtime/kernel.h"
#include "src/sim/sim.h"
#include "tests/runtime/kinds.h"
#include "tests/tap.h"

static const Recipe small = {.m = 8, .n = 64, .k = 64};

static bool in_child(bool (*test)(void))
{
    pid_t child = fork();
    if (child == 0)
        _exit(!test());
    int status = 1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool starts_afresh(void)
{
    rig_simulate(90, 0, 0, 0);
    return recipe_runs(small);
}

static bool is_told_of_the_fork(void)
{
    Error err;
    sm100emit_problem problem = sm100emit_problem_of(8, 64, 64);
    return sm100emit_run(NULL, &problem, &err) == SM100EMIT_EDRIVER && strstr(err.message, "fork");
}

static void test_fork(void)
{
    sm100emit_config *config = NULL;
    sm100emit_plan *plan = NULL;
    char *ptx = NULL;
    bool emitted = !sm100emit_config_parse("target = sm_90a", NULL, &config, NULL) &&
                   !sm100emit_plan_make(config, NULL, &plan, NULL) &&
                   !sm100emit_plan_ptx(plan, &ptx, NULL);
    ok(emitted && in_child(starts_afresh), "emitting touches no driver, so a later child can");
    rig_simulate(90, 0, 0, 0);
    ok(in_child(is_told_of_the_fork), "the child of a process that used CUDA is told so");
    free(ptx);
    sm100emit_plan_free(plan);
    sm100emit_config_free(config);
}

static void is_missing(const char *config, const char *advice, const char *name)
{
    Recipe recipe = small;
    recipe.config = config;
    Product product = product_new(recipe);
    Status status = sm100emit_run(product.config, &product.problem, &product.error);
    has_str(status == SM100EMIT_EMISSING ? product.error.message : NULL, advice, "%s", name);
    product_free(&product);
}

static void test_cards_and_drivers(void)
{
    static const int cards[] = {80, 86, 89, 100, 101, 103, 110, 120, 121};
    for (size_t i = 0; i < sizeof cards / sizeof *cards; i++) {
        rig_simulate(cards[i], 0, 0, 0);
        ok(recipe_runs(small), "a card of %d.%d gets a target of its own", cards[i] / 10,
           cards[i] % 10);
    }
    is_missing("target = sm_100a", "try target = sm_121", "a target for another card is refused");
    rig_simulate(75, 0, 0, 0);
    is_missing(NULL, "8.0 or later", "a card that is too old is refused");
    rig_simulate(90, 0, 0, 12020);
    ok(recipe_runs(small), "a driver for CUDA 12.2 runs Hopper kernels");
    rig_simulate(90, 0, 0, 12000);
    ok(recipe_runs((Recipe){8, 128, .k = 4096}) &&
           recipe_runs((Recipe){8, 128, 4096, .workspace = true}),
       "and one for 12.0 runs a shape that others split in a cluster");
    rig_simulate(100, 0, 0, 12020);
    is_missing(NULL, "needs one for CUDA 12.", "and for Blackwell is told which is needed");
}

static void test_devices(void)
{
    rig_simulate(90, 0, 2, 0);
    CUcontext first = rig_current_context(), second = NULL;
    MUST(cuDevicePrimaryCtxRetain, (&second, 1));
    MUST(cuCtxSetCurrent, (second));
    Product product = product_new(small);
    MUST(cuCtxSetCurrent, (first));
    const LoadedPlan *kernel = NULL;
    sm100emit_best_kernel(NULL, &product.problem, &kernel, NULL);
    ok(kernel && kernel->context.handle == second && product_launch(&product) &&
           rig_current_context() == first,
       "a call runs on its tensors' device and restores the context");
    Problem only_scales = sm100emit_problem_of(small.m, 0, 0);
    only_scales.scale_c.data = product.problem.c.data;
    Context context;
    Error err;
    ok(!dispatch_context(&only_scales, &context, &err) && context.handle == second,
       "as does one whose only output is scales");
    MUST(cuCtxSetCurrent, (second));
    ok(product_is_right(&product), "and is right");
    product_free(&product);

    CUresult cuDevicePrimaryCtxReset_v2(CUdevice);
    rig_must(RIG_SYMBOL(cuDevicePrimaryCtxReset_v2)(1), "cuDevicePrimaryCtxReset");
    ok(recipe_runs(small), "after a device is reset, its kernels are loaded again");
    MUST(cuDevicePrimaryCtxRelease, (1));
}

static const Driver *simulator;
static bool primary_is_active;

static CUresult retain_and_activate(CUcontext *context, CUdevice device)
{
    primary_is_active = true;
    return simulator->cuDevicePrimaryCtxRetain(context, device);
}

static CUresult id_if_active(CUcontext context, unsigned long long *id)
{
    return primary_is_active ? simulator->cuCtxGetId(context, id) : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

/* A real reset leaves the context inactive, which the simulator's does not. */
static void test_inactive_primary(void)
{
    static Driver driver;
    simulator = rig_driver;
    driver = *simulator;
    driver.cuDevicePrimaryCtxRetain = retain_and_activate;
    driver.cuCtxGetId = id_if_active;
    MUST(cuCtxSetCurrent, (NULL));
    Context context;
    bool found = !context_find(&driver, NULL, NULL, &context, NULL);
    primary_is_active = false;
    ok(found && !context_find(&driver, NULL, NULL, &context, NULL),
       "a primary context that a reset left inactive is retained again");
}

int main(void)
{
    test_fork();
    for (int i = 0; i < failure_kind_count; i++)
        ok(failure_kinds[i].holds(false), "%s", failure_kinds[i].promise);
    ok(soak(2, 48, false), "dependent chains on two threads give the same bits");
    rig_simulate(90, 1, 0, 0);
    ok(recipe_runs((Recipe){64, 128, 1024, .workspace = true}), "a card with one SM is enough");
    test_cards_and_drivers();
    test_devices();
    test_inactive_primary();
    sm100emit_unload_all();
    is_int((long long)RIG_SYMBOL(sm100sim_live_objects)(), 0, "unloading leaves nothing behind");
    return done_testing();
}
