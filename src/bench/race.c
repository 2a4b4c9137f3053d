#include "src/bench/race.h"

#include <stdlib.h>

Status race_capture(const Gpu *gpu, Status (*record)(void *context, Error *err), void *context,
                    CUgraphExec *graph, Error *err)
{
    const Driver *driver = gpu->driver;
    /* Relaxed, because a peer may load its kernel on first use. */
    TRY(CU(driver, cuStreamBeginCapture, (gpu->stream, CU_STREAM_CAPTURE_MODE_RELAXED), err));
    Status status = record(context, err);
    CUgraph captured = NULL;
    CUresult ended = driver->cuStreamEndCapture(gpu->stream, &captured);
    if (!status)
        status = driver_check(driver, "cuStreamEndCapture", ended, err);
    if (!status)
        status = CU(driver, cuGraphInstantiateWithFlags, (graph, captured, 0), err);
    if (captured)
        driver->cuGraphDestroy(captured);
    return status;
}

void race_release(const Gpu *gpu, CUgraphExec *graph)
{
    if (*graph)
        gpu->driver->cuGraphExecDestroy(*graph);
    *graph = NULL;
}

static Status stopwatch_reserve(const Gpu *gpu, Stopwatch *watch, int count, Error *err)
{
    if (count <= watch->event_count)
        return SM100EMIT_OK;
    CUevent *grown = reallocarray(watch->events, (size_t)count, sizeof(CUevent));
    if (!grown)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    watch->events = grown;
    for (; watch->event_count < count; watch->event_count++)
        TRY(CU(gpu->driver, cuEventCreate, (&grown[watch->event_count], 0), err));
    return SM100EMIT_OK;
}

/* Each round starts one graph later, and every other round runs backwards. */
static int runner_at(int place, int round, int count)
{
    return (round + (round % 2 ? count - 1 - place : place)) % count;
}

static Status take_turn(const Gpu *gpu, const TimedGraph *timed, const CUevent *pair, Error *err)
{
    TRY(CU(gpu->driver, cuEventRecord, (pair[0], gpu->stream), err));
    TRY(CU(gpu->driver, cuGraphLaunch, (timed->graph, gpu->stream), err));
    return CU(gpu->driver, cuEventRecord, (pair[1], gpu->stream), err);
}

/* All turns are queued at once, behind an untimed one, so that the GPU never waits for the host. */
static Status queue_turns(const Gpu *gpu, const Stopwatch *watch, TimedGraph *const *graphs,
                          int count, int rounds, Error *err)
{
    int last = count - 1;
    while (last >= 0 && graphs[last]->retired)
        last--;
    if (last >= 0)
        TRY(CU(gpu->driver, cuGraphLaunch, (graphs[last]->graph, gpu->stream), err));
    for (int round = 0; round < rounds; round++) {
        for (int place = 0; place < count; place++) {
            ptrdiff_t i = runner_at(place, round, count);
            if (!graphs[i]->retired)
                TRY(take_turn(gpu, graphs[i], &watch->events[2 * (i * rounds + round)], err));
        }
    }
    return SM100EMIT_OK;
}

static Status read_time(const Gpu *gpu, TimedGraph *timed, const CUevent *pair, int rounds,
                        Error *err)
{
    double us[MAX_ROUNDS];
    for (int round = 0; round < rounds; round++, pair += 2) {
        float ms = 0;
        TRY(CU(gpu->driver, cuEventElapsedTime, (&ms, pair[0], pair[1]), err));
        us[round] = 1e3 * ms / timed->calls;
    }
    timed->us = median(us, rounds);
    return SM100EMIT_OK;
}

Status race_run(const Gpu *gpu, Stopwatch *watch, TimedGraph *const *graphs, int count, int rounds,
                Error *err)
{
    TRY(stopwatch_reserve(gpu, watch, 2 * count * rounds, err));
    TRY(queue_turns(gpu, watch, graphs, count, rounds, err));
    TRY(gpu_wait(gpu, err));
    for (ptrdiff_t i = 0; i < count; i++)
        if (!graphs[i]->retired)
            TRY(read_time(gpu, graphs[i], &watch->events[2 * i * rounds], rounds, err));
    return SM100EMIT_OK;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, ascending);
    return values[(count - 1) / 2];
}
