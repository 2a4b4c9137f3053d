/*
 * A benchmark, not a test: the host's time for a cached call, beside a bare launch of the same
 * kernel with the same parameters. Without a GPU it times the library over a driver that is idle.
 */
#include <stdio.h>
#include <stdlib.h>

#include "src/base/math.h"
#include "src/runtime/kernel.h"
#include "src/runtime/launch.h"
#include "src/runtime/trace.h"
#include "tests/runtime/idle_driver.h"
#include "tests/runtime/rig.h"

/* A burst fits in the stream's queue, so the host never waits for the GPU. */
enum { BURST = 200, ROUNDS = 101 };

static struct {
    const Launch *launch;
    GridConfig grid;
    CUfunction function;
    CUtensorMap values[MAX_PARAMS];
    void *params[MAX_PARAMS];
} bare;

static CUresult record(const CUlaunchConfig *config, CUfunction function, void **params,
                       void **extra)
{
    (void)extra;
    bare.function = function;
    bare.grid.config = *config;
    bare.grid.config.attrs =
        memcpy(bare.grid.attributes, config->attrs, config->numAttrs * sizeof *config->attrs);
    for (int i = 0, at = 0; i < bare.launch->param_count; i++) {
        const Param *param = &bare.launch->params[i];
        size_t bytes = param->type == PARAM_TENSOR_MAP ? sizeof(CUtensorMap) : sizeof(int64_t);
        if (!param->baked) {
            bare.params[at] = memcpy(&bare.values[at], params[at], bytes);
            at++;
        }
    }
    return CUDA_SUCCESS;
}

static void record_bare_launch(const LoadedPlan *kernel, const Problem *problem)
{
    static LoadedPlan copy;
    Driver recorder = *rig_driver;
    recorder.cuLaunchKernelEx = record;
    copy = *kernel;
    copy.context.driver = &recorder;
    bare.launch = &kernel->contract.launches[0];
    kernel_launch(&copy, problem, NULL);
    copy.context.driver = NULL;
}

/* Each but the first is sm100emit_run, on two problems in turn. */
typedef enum { BARE, SAME, MOVED, RESIZED, WAYS } Way;

static double time_burst(Way way, const Config *config, const Problem *first, const Problem *other)
{
    Problem problems[2] = {*first, way == MOVED ? *other : *first};
    problems[1].stream = first->stream;
    problems[1].m -= way == RESIZED;
    unsigned failed = 0;
    MUST(cuCtxSynchronize, ());
    double start = trace_clock();
    for (int i = 0; i < BURST; i++)
        failed |= way == BARE ? rig_driver->cuLaunchKernelEx(&bare.grid.config, bare.function,
                                                             bare.params, NULL)
                              : sm100emit_run(config, &problems[i % 2], NULL);
    rig_must(failed, "a launch");
    return (trace_clock() - start) * 1e3 / BURST;
}

static int by_value(const void *x, const void *y)
{
    return (*(const double *)x > *(const double *)y) - (*(const double *)x < *(const double *)y);
}

static void measure(const Config *config, const Problem *problem, const Problem *other)
{
    const LoadedPlan *kernel = NULL;
    Error err;
    double start = trace_clock();
    if (sm100emit_run(config, problem, &err) ||
        sm100emit_best_kernel(config, problem, &kernel, &err)) {
        puts(err.message);
        return;
    }
    MUST(cuCtxSynchronize, ());
    double cold = trace_clock() - start, times[WAYS][ROUNDS];
    record_bare_launch(kernel, problem);
    for (int round = 0; round < ROUNDS; round++)
        for (Way way = 0; way < WAYS; way++)
            times[way][round] = time_burst(way, config, problem, other);
    for (Way way = 0; way < WAYS; way++)
        qsort(times[way], ROUNDS, sizeof **times, by_value);
    double base = times[BARE][ROUNDS / 2];
    printf("%5d %5d %5d %7s %9.1f %8.3f", (int)problem->m, (int)problem->n, (int)problem->k,
           problem->stream ? "own" : "default", cold, base);
    for (Way way = SAME; way < WAYS; way++)
        printf(" %7.3f %5.2fx", times[way][ROUNDS / 2], times[way][ROUNDS / 2] / base);
    putchar('\n');
}

int main(void)
{
    static const Recipe recipes[] = {{.m = 16, .n = 1024, .k = 1024},
                                     {.m = 64, .n = 2048, .k = 512, .bias = true},
                                     {.m = 1024, .n = 1024, .k = 256}};
    bool on_gpu = rig_open(DRIVER_CUDA, NULL) == SM100EMIT_OK;
    if (!on_gpu)
        driver_select(rig_driver = &idle_driver);
    Config config;
    config_init(&config);
    printf("%s, medians\n", on_gpu ? rig_card.name : "no GPU: an idle driver");
    puts(
        "    M     N     K  stream  first ms  bare us      same call  new addresses          new M");
    for (int i = 0; i < COUNT_OF(recipes); i++) {
        const Recipe *r = &recipes[i];
        Problem problem = on_gpu ? product_new(*r).problem : idle_problem(r->m, r->n, r->k);
        Problem other = on_gpu ? product_new(*r).problem : problem;
        if (!on_gpu)
            other.a = problem.b, other.b = problem.c, other.c = problem.a;
        measure(&config, &problem, &other);
        problem.stream = on_gpu ? rig_stream() : (void *)&idle_driver;
        measure(&config, &problem, &other);
    }
    return 0;
}
