/* Loading many problems' kernels on several threads. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "src/api/api.h"
#include "src/runtime/dispatch.h"

enum { MAX_THREADS = 32 };

typedef struct {
    Problem problem;
    Context context; /* found by the caller's thread, since only it knows its current one */
} WarmUpItem;

/* Each item with its own M, or the one item with every M. */
typedef struct {
    const Config *config;
    WarmUpItem *items;
    size_t count;
    bool walks_m;
    atomic_size_t next; /* item, or M less one */
    atomic_bool failed;
    Error error; /* the first */
} WarmUp;

static size_t take_next(WarmUp *job)
{
    size_t i = job->next;
    while (i < job->count &&
           !atomic_compare_exchange_weak(
               &job->next, &i, job->walks_m ? (size_t)dispatch_last_alike((int)i + 1) : i + 1))
        continue;
    return i;
}

static void *work(void *argument)
{
    WarmUp *job = argument;
    for (size_t i = take_next(job); i < job->count && !job->failed; i = take_next(job)) {
        const WarmUpItem *item = &job->items[job->walks_m ? 0 : i];
        int m = job->walks_m ? (int)i + 1 : (int)item->problem.m;
        Error error;
        if (dispatch_preload(&item->context, job->config, &item->problem, m, &error) &&
            !atomic_exchange(&job->failed, true))
            fail(&job->error, error.status, job->walks_m ? "M = %zu: %s" : "problem %zu: %s",
                 i + job->walks_m, error.message);
    }
    return NULL;
}

static Status work_in_parallel(WarmUp *job, Error *err)
{
    cpu_set_t cpus;
    size_t cpu_count = sched_getaffinity(0, sizeof cpus, &cpus) ? MAX_THREADS : CPU_COUNT(&cpus);
    size_t wanted = MIN(MIN(cpu_count, job->count), MAX_THREADS), started = 0;
    pthread_t threads[MAX_THREADS];
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, work, job) == 0)
        started++;
    work(job);
    while (started)
        pthread_join(threads[--started], NULL);
    dispatch_forget_stand_ins();
    if (job->failed && err)
        *err = job->error;
    return job->error.status;
}

static Status read_item(const Problem *problem, WarmUpItem *item, Error *err)
{
    Problem spare;
    TRY(problem_accept(&problem, &spare, err));
    item->problem = *problem;
    return dispatch_context(problem, &item->context, err);
}

Status sm100emit_warm_up(const Config *config, const Problem *problems, size_t count, Error *err)
{
    if (count == 0)
        return SM100EMIT_OK;
    REQUIRE_POINTER(problems);
    WarmUp job = {.config = config, .count = count};
    job.items = calloc(count, sizeof *job.items);
    if (!job.items)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    Status status = SM100EMIT_OK;
    /* The caller's header says how far apart they lie. */
    for (size_t i = 0; i < count && !status; i++)
        status = read_item((const Problem *)((const char *)problems + i * problems->size),
                           &job.items[i], err);
    if (!status)
        status = work_in_parallel(&job, err);
    free(job.items);
    return status;
}

Status sm100emit_warm_up_layer(const Config *config, const Problem *largest, Error *err)
{
    WarmUpItem item;
    TRY(read_item(largest, &item, err));
    WarmUp job = {
        .config = config, .items = &item, .count = (size_t)item.problem.m, .walks_m = true};
    return work_in_parallel(&job, err);
}
