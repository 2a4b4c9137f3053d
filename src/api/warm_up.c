/* Loading many problems' kernels on several threads. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "src/api/api.h"
#include "src/base/math.h"
#include "src/runtime/dispatch.h"

enum { MAX_THREADS = 16 };

typedef struct {
    const Config *config;
    const Problem *problems;
    Context *contexts; /* found by the caller's thread, since only it knows its current one */
    size_t count;
    atomic_size_t next;
    atomic_bool failed;
    Error error; /* the first */
} WarmUp;

/* The later call may or may not bring a workspace. Mostly both get the same kernel. */
static Status load_both(const WarmUp *job, size_t i, Error *err)
{
    const Kernel *kernel = NULL;
    TRY(dispatch(&job->contexts[i], job->config, &job->problems[i], true, &kernel, err));
    return dispatch(&job->contexts[i], job->config, &job->problems[i], false, &kernel, err);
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

static Status work_in_parallel(WarmUp *job, Error *err)
{
    for (size_t i = 0; i < job->count; i++) {
        TRY(problem_check(&job->problems[i], err));
        TRY(dispatch_context(&job->problems[i], &job->contexts[i], err));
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
    WarmUp job = {.config = config, .problems = problems, .count = count};
    job.contexts = calloc(count, sizeof *job.contexts);
    if (!job.contexts)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    Status status = work_in_parallel(&job, err);
    free(job.contexts);
    return status;
}
