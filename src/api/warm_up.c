/* Loading many problems' kernels on several threads. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "src/api/api.h"
#include "src/runtime/dispatch.h"

enum { MAX_THREADS = 16 };

typedef struct {
    Problem problem;
    Context context; /* found by the caller's thread, since only it knows its current one */
} WarmUpItem;

typedef struct {
    const Config *config;
    WarmUpItem *items;
    size_t count;
    atomic_size_t next;
    atomic_bool failed;
    Error error; /* the first */
} WarmUp;

/* The later call may or may not bring a workspace. Mostly both get the same kernel. */
static Status load_both(const WarmUp *job, size_t i, Error *err)
{
    const WarmUpItem *item = &job->items[i];
    const LoadedPlan *kernel = NULL;
    TRY(dispatch(&item->context, job->config, &item->problem, true, &kernel, err));
    return dispatch(&item->context, job->config, &item->problem, false, &kernel, err);
}

static void *work(void *argument)
{
    WarmUp *job = argument;
    for (size_t i = job->next++; i < job->count && !job->failed; i = job->next++) {
        Error error;
        if (load_both(job, i, &error) && !atomic_exchange(&job->failed, true))
            fail(&job->error, error.status, "problem %zu: %s", i, error.message);
    }
    return NULL;
}

static Status work_in_parallel(WarmUp *job, const Problem *problems, Error *err)
{
    for (size_t i = 0; i < job->count; i++) {
        /* The caller's header says how far apart they lie. */
        const Problem *problem = (const Problem *)((const char *)problems + i * problems->size);
        Problem spare;
        TRY(problem_accept(&problem, &spare, err));
        job->items[i].problem = *problem;
        TRY(dispatch_context(problem, &job->items[i].context, err));
    }
    cpu_set_t cpus;
    size_t cpu_count = sched_getaffinity(0, sizeof cpus, &cpus) ? MAX_THREADS : CPU_COUNT(&cpus);
    size_t helpers = MIN(MIN(cpu_count, job->count), MAX_THREADS) - 1, started = 0;
    pthread_t threads[MAX_THREADS];
    while (started < helpers && pthread_create(&threads[started], NULL, work, job) == 0)
        started++;
    work(job);
    while (started)
        pthread_join(threads[--started], NULL);
    if (job->failed && err)
        *err = job->error;
    return job->error.status;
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
    Status status = work_in_parallel(&job, problems, err);
    free(job.items);
    return status;
}
