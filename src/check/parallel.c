#include "src/check/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "src/base/math.h"

enum { MAX_HELPERS = 63 };

typedef struct {
    void (*task)(void *context, int64_t index);
    void *context;
    int64_t count;
    _Atomic int64_t next;
} WorkQueue;

static void *drain(void *argument)
{
    WorkQueue *queue = argument;
    for (int64_t index; (index = queue->next++) < queue->count;)
        queue->task(queue->context, index);
    return NULL;
}

int parallel_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : CPU_COUNT(&cores);
}

/* The caller works too, so a thread that cannot be started only costs time. */
void parallel_for(int64_t count, void (*task)(void *context, int64_t index), void *context)
{
    WorkQueue queue = {.task = task, .context = context, .count = count};
    pthread_t helpers[MAX_HELPERS];
    int cores = parallel_cores();
    int64_t wanted = MIN(MIN(count, cores) - 1, MAX_HELPERS);
    int started = 0;
    while (started < wanted && !pthread_create(&helpers[started], NULL, drain, &queue))
        started++;
    drain(&queue);
    while (started)
        pthread_join(helpers[--started], NULL);
}
