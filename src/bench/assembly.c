#include "src/bench/assembly.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "emit/emit.h"
#include "src/base/math.h"
#include "src/bench/process.h"
#include "src/check/parallel.h"

enum {
    MAX_WORKERS = 64,
    BYTES_PER_KERNEL = 1 << 19, /* of address space, on average; few cubins take a tenth of it */
    POLL_US = 500,
    PATIENCE_SECONDS = 60,
};

typedef struct {
    uint64_t hash;
    const Config *config;
    const char *cubin;
    atomic_bool done;
} Order;

/* All of it is shared: the orders, and after them the cubins. */
struct Assembly {
    const Method *method;
    const Card *card;
    size_t bytes;
    atomic_size_t used;
    atomic_int next, assembled;
    double began;
    _Atomic double ended;
    pid_t workers[MAX_WORKERS];
    int worker_count, count;
    Order orders[];
};

static const Order *find(const Assembly *a, uint64_t hash)
{
    for (int i = a->count - 1; i >= 0; i--)
        if (a->orders[i].hash == hash)
            return &a->orders[i];
    return NULL;
}

static void keep(Assembly *a, Order *order, const Text *cubin)
{
    size_t bytes = ROUND_UP(cubin->length + 1, 64), at = atomic_fetch_add(&a->used, bytes);
    if (at + bytes <= a->bytes) {
        order->cubin = memcpy((char *)a + at, cubin->data, cubin->length);
        a->assembled++;
    }
}

/* A failure needs no report here: the driver meets it again, and names it. */
static void fill_orders(void *context)
{
    Assembly *a = context;
    setpriority(PRIO_PROCESS, 0, 10); /* the process that feeds the GPU comes first */
    for (int i = 0; (i = atomic_fetch_add(&a->next, 1)) < a->count;) {
        Plan plan;
        Text ptx = {0}, cubin = {0};
        if (!bench_plan(a->method, a->card, a->orders[i].config, &plan, NULL) &&
            !emit_ptx(&plan, &ptx, NULL) && !a->method->assemble(ptx.data, &cubin, NULL))
            keep(a, &a->orders[i], &cubin);
        text_free(&ptx);
        text_free(&cubin);
        a->ended = seconds_now();
        a->orders[i].done = true;
    }
}

Status assembly_start(const Method *method, const Run *run, const Card *card, const Cases *cases,
                      Assembly **assembly, Error *err)
{
    size_t head = ROUND_UP(sizeof(Assembly) + (size_t)run->count * sizeof(Order), 64);
    size_t bytes = head + (size_t)(run->count + 16) * BYTES_PER_KERNEL;
    Assembly *a = *assembly = shared_alloc(bytes);
    if (!a)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    a->method = method;
    a->card = card;
    a->bytes = bytes;
    a->used = head;
    a->ended = a->began = seconds_now();
    for (int i = 0; i < run->count; i++) {
        const Result *result = &run->results[i];
        if (result->outcome == OUTCOME_PENDING && !find(a, result->hash)) {
            a->orders[a->count].hash = result->hash;
            a->orders[a->count++].config = &cases->items[i].config;
        }
    }
    int workers = method->assemble ? MIN(MIN(parallel_cores(), MAX_WORKERS), a->count) : 0;
    for (pid_t child = 0; a->worker_count < workers; a->workers[a->worker_count++] = child)
        TRY(process_start(fill_orders, a, &child, err));
    return SM100EMIT_OK;
}

const void *assembly_cubin(const Assembly *assembly, uint64_t hash)
{
    const Order *order = find(assembly, hash);
    if (!order || assembly->worker_count == 0)
        return NULL;
    for (double limit = seconds_now() + PATIENCE_SECONDS; !order->done; usleep(POLL_US))
        if (seconds_now() > limit)
            return NULL;
    return order->cubin;
}

void assembly_stop(Assembly *assembly, Costs *costs)
{
    if (!assembly)
        return;
    assembly->next = assembly->count;
    for (int i = 0; i < assembly->worker_count; i++)
        process_finish(assembly->workers[i]);
    costs->kernels = assembly->count;
    costs->assembled = assembly->assembled;
    costs->assembling = assembly->ended - assembly->began;
    shared_free(assembly, assembly->bytes);
}
