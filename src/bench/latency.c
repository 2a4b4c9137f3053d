#include "src/bench/latency.h"

#include <stdlib.h>

#include "emit/emit.h"
#include "src/bench/race.h"

enum { PTX_REPEATS = 15 };

static Status time_ptx(const Method *method, const Card *card, const Config *config, Plan *plan,
                       double *seconds, Error *err)
{
    double times[PTX_REPEATS];
    for (int i = 0; i < PTX_REPEATS; i++) {
        Text ptx = {0};
        double began = seconds_now();
        TRY(bench_plan(method, card, config, plan, err));
        Status status = emit_ptx(plan, &ptx, err);
        times[i] = seconds_now() - began;
        text_free(&ptx);
        TRY(status);
    }
    *seconds = median(times, PTX_REPEATS);
    return SM100EMIT_OK;
}

static Status launch_once(BenchInputs *w, const sm100emit_kernel *kernel, Error *err)
{
    TRY(workload_admit(w, kernel, err));
    Problem problem = workload_next(w);
    TRY(sm100emit_launch(kernel, &problem, err));
    return gpu_wait(w->gpu, err);
}

static Status time_first_result(const Method *method, BenchInputs *w, const Config *config,
                                Plan *plan, double *seconds, Error *err)
{
    TRY(workload_prepare(w, config, plan, err));
    TRY(gpu_wait(w->gpu, err));
    sm100emit_kernel *kernel = NULL;
    double began = seconds_now();
    TRY(bench_plan(method, &w->gpu->card, config, plan, err));
    TRY(sm100emit_kernel_load(plan, NULL, &kernel, err));
    Status status = launch_once(w, kernel, err);
    *seconds = seconds_now() - began;
    sm100emit_kernel_free(kernel);
    return status;
}

/* A burst fits in the stream's queue, so the host never waits for the GPU. */
static Status time_cached_call(BenchInputs *w, const Config *config, double *seconds, Error *err)
{
    enum { BURST = 8, ROUNDS = 5 };
    Problem problem = workload_next(w);
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double began = seconds_now();
        for (int i = 0; i < BURST; i++)
            TRY(sm100emit_run(config, &problem, err));
        times[round] = (seconds_now() - began) / BURST;
        TRY(gpu_wait(w->gpu, err));
    }
    *seconds = median(times, ROUNDS);
    return SM100EMIT_OK;
}

static Spread spread_of(double *seconds, int count)
{
    double middle = median(seconds, count);
    return (Spread){middle, seconds[count - 1]};
}

static Status measure(const Method *method, const Cases *cases, BenchInputs *w, double *seconds,
                      Latency *latency, Error *err)
{
    double *to_ptx = seconds, *to_result = to_ptx + cases->count,
           *to_call = to_result + cases->count;
    int count = 0;
    do {
        Plan plan;
        const Config *config = &cases->items[count].config;
        TRY(time_ptx(method, &w->gpu->card, config, &plan, &to_ptx[count], err));
        TRY(time_first_result(method, w, config, &plan, &to_result[count], err));
        TRY(time_cached_call(w, config, &to_call[count], err));
    } while (++count < cases->count && method_has_time(method));
    *latency =
        (Latency){spread_of(to_ptx, count), spread_of(to_result, count), spread_of(to_call, count)};
    return SM100EMIT_OK;
}

Status latency_measure(const Method *method, const Cases *cases, Latency *latency, Error *err)
{
    Gpu gpu = {0};
    BenchInputs workload = {.gpu = &gpu};
    double *seconds = calloc(3 * (size_t)cases->count, sizeof *seconds);
    if (!seconds)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    Status status = gpu_open(&gpu, err);
    if (!status)
        status = sm100emit_use_table(method->table, err);
    if (!status)
        status = measure(method, cases, &workload, seconds, latency, err);
    workload_free(&workload);
    gpu_close(&gpu);
    sm100emit_unload_all();
    free(seconds);
    return status;
}
