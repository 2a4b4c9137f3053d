/* When a call compiles, and which kernel it gets. */
#include "src/runtime/kernel.h"
#include "tests/runtime/idle_driver.h"
#include "tests/tap.h"

static bool capturing;

static CUresult tell_capture(CUstream stream, CUstreamCaptureStatus *status)
{
    (void)stream;
    *status = capturing;
    return CUDA_SUCCESS;
}

static const LoadedPlan *kernel_for(const Config *config, Problem problem)
{
    const LoadedPlan *kernel = NULL;
    Error err;
    if (sm100emit_best_kernel(config, &problem, &kernel, &err))
        bail_out(err.message);
    return kernel;
}

static const LoadedPlan *captured_kernel(const Config *config, Problem problem)
{
    capturing = true;
    const LoadedPlan *kernel = kernel_for(config, problem);
    capturing = false;
    return kernel;
}

static void test_warm_up(void)
{
    Problem ahead[] = {sm100emit_problem_of(3, 96, 72), sm100emit_problem_of(700, 96, 75)};
    Problem later[] = {idle_problem(3, 96, 72), idle_problem(700, 96, 75)};
    int failed = sm100emit_warm_up(NULL, ahead, 2, NULL) != SM100EMIT_OK, loads = idle_loads;
    failed += sm100emit_run(NULL, &later[0], NULL) || sm100emit_run(NULL, &later[1], NULL);
    ok(!failed && idle_loads == loads, "after a warm-up without tensors, nothing is compiled");
}

static void test_layer(const char *text, int n, int k)
{
    enum { MOST_ROWS = 1500 };
    Config *config = idle_config(text);
    Problem largest = idle_problem(MOST_ROWS, n, k);
    bool warm = !sm100emit_warm_up_layer(config, &largest, NULL);
    int loads = idle_loads;
    for (int m = 1; m <= MOST_ROWS; m++)
        captured_kernel(config, idle_problem(m, n, k));
    ok(warm && idle_loads == loads, "no M of a warm layer compiles: %dx%d %s", n, k, text);
    sm100emit_config_free(config);
}

static void test_stand_ins(void)
{
    const LoadedPlan *larger = kernel_for(NULL, idle_problem(700, 4096, 2048));
    int loads = idle_loads;
    Problem near = idle_problem(640, 4096, 2048);
    ok(kernel_for(NULL, near) == larger && idle_loads == loads,
       "a kernel for a few more rows stands in");
    const LoadedPlan *best = captured_kernel(NULL, near);
    ok(best != larger && kernel_for(NULL, near) == best,
       "a graph gets the best, and so do later calls");
    ok(kernel_for(NULL, idle_problem(520, 4096, 2048)) != best,
       "one for many more rows does not stand in");

    Problem slow = idle_problem(8192, 4096, 2048);
    slow.residual = slow.c;
    const LoadedPlan *quick = kernel_for(NULL, slow);
    sm100emit_warm_up(NULL, &slow, 1, NULL);
    ok(kernel_for(NULL, slow) != quick, "a kernel that is slow to compile waits for a warm-up");
}

static void test_split_has_no_stand_in(void)
{
    int stood_in = 0, splits = 0;
    for (int m = 2048; m > 256; m -= 48) {
        Problem problem = idle_problem(m, 384, 16384);
        const LoadedPlan *first = kernel_for(NULL, problem), *best = captured_kernel(NULL, problem);
        const char *split = strstr(sm100emit_kernel_name(best), "_split");
        const char *instead = strstr(sm100emit_kernel_name(first), "_split");
        splits += split != NULL;
        stood_in +=
            !split != !instead || (split && strncmp(split, instead, strlen("_split12")) != 0);
    }
    ok(splits > 10 && !stood_in, "a stand-in splits K as the best kernel does");
}

static void test_k_that_counts_tokens(void)
{
    Config *config = idle_config("transpose_a = true\ntranspose_b = false");
    const LoadedPlan *kernel = kernel_for(config, idle_problem(1024, 512, 2000));
    int others = 0;
    for (int k = 1025; k <= 2048; k += 31)
        others += kernel_for(config, idle_problem(1024, 512, k)) != kernel;
    is_int(others, 0, "a weight's gradient has one kernel for an octave of K");
    sm100emit_config_free(config);
}

static void test_table(void)
{
    Problem problem = idle_problem(100, 512, 512);
    const LoadedPlan *before = NULL, *tuned = NULL, *after = NULL;
    Table *table = NULL;
    sm100emit_table_parse("[row]\ntarget = sm_90a\nM = 1\nM_end = 200\nN = 512\nK = 512\n"
                          "mma_shape = 64x40x16\nnum_pipeline_stages = 3\n",
                          NULL, &table, NULL);
    sm100emit_best_kernel(NULL, &problem, &before, NULL);
    sm100emit_use_table(table, NULL);
    sm100emit_table_free(table);
    sm100emit_best_kernel(NULL, &problem, &tuned, NULL);
    sm100emit_use_table(NULL, NULL);
    sm100emit_best_kernel(NULL, &problem, &after, NULL);
    has_str(sm100emit_kernel_name(tuned), "x40", "a table steers calls that were already cached");
    ok(before != tuned && before == after, "and stops when it is taken away");
}

int main(void)
{
    idle_driver.cuStreamIsCapturing = tell_capture;
    driver_select(&idle_driver);
    test_warm_up();
    test_layer("", 4096, 1024);
    test_layer("", 40, 32768);
    test_layer("kind = mlp", 768, 256);
    test_layer("target = sm_80", 1024, 4096);
    test_stand_ins();
    test_split_has_no_stand_in();
    test_k_that_counts_tokens();
    test_table();
    sm100emit_unload_all();
    return done_testing();
}
