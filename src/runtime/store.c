#include "src/runtime/store.h"

#include <pthread.h>
#include <stdlib.h>

/* A kernel, or without a plan the card. Until it is ready, one thread is making it. */
typedef struct Stored {
    struct Stored *next;
    Context context;
    bool is_kernel, ready;
    uint64_t plan_hash;
    LoadedPlan *kernel;
    Card card;
} Stored;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static Stored *items;

static Stored **find_link(const Stored *wanted)
{
    Stored **link = &items;
    for (const Stored *it = *link; it; link = &(*link)->next, it = *link)
        if (it->plan_hash == wanted->plan_hash && it->is_kernel == wanted->is_kernel &&
            it->context.id == wanted->context.id && it->context.driver == wanted->context.driver)
            break;
    return link;
}

/* A ready item, or a new one that the caller must make and then publish; NULL without memory. */
static Stored *claim(const Stored *wanted)
{
    pthread_mutex_lock(&lock);
    Stored **link = find_link(wanted);
    while (*link && !(*link)->ready) {
        pthread_cond_wait(&changed, &lock);
        link = find_link(wanted);
    }
    if (!*link) {
        *link = malloc(sizeof **link);
        if (*link)
            **link = *wanted;
    }
    Stored *item = *link;
    pthread_mutex_unlock(&lock);
    return item;
}

/* A failure is not remembered: the next thread to want the item tries for itself. */
static void publish(Stored *item, Status status)
{
    pthread_mutex_lock(&lock);
    item->ready = true;
    if (status) {
        *find_link(item) = item->next;
        free(item);
    }
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static Stored wanted_for(const Context *context, const Plan *plan)
{
    return (Stored){.context = *context, .is_kernel = plan, .plan_hash = plan ? plan->hash : 0};
}

/* Whether the plan's kernel is there or on its way. */
static bool peek(const Context *context, const Plan *plan, const LoadedPlan **ready)
{
    Stored wanted = wanted_for(context, plan);
    pthread_mutex_lock(&lock);
    const Stored *item = *find_link(&wanted);
    *ready = item && item->ready ? item->kernel : NULL;
    pthread_mutex_unlock(&lock);
    return item;
}

const LoadedPlan *store_find(const Context *context, const Plan *plan)
{
    const LoadedPlan *ready = NULL;
    peek(context, plan, &ready);
    return ready;
}

static Status obtain(const Context *context, const Plan *plan, const Stored **out, Error *err)
{
    Stored wanted = wanted_for(context, plan), *item = claim(&wanted);
    if (!item)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    if (!item->ready) {
        Status status = plan ? kernel_load(context, plan, NULL, &item->kernel, err)
                             : card_describe(context, &item->card, err);
        publish(item, status);
        TRY(status);
    }
    *out = item;
    return SM100EMIT_OK;
}

Status store_kernel(const Context *context, const Plan *plan, const LoadedPlan **kernel, Error *err)
{
    const Stored *item = NULL;
    Status status = obtain(context, plan, &item, err);
    *kernel = item ? item->kernel : NULL;
    return status;
}

Status store_preload(const Context *context, const Plan *plan, Error *err)
{
    const LoadedPlan *kernel = NULL;
    return peek(context, plan, &kernel) ? SM100EMIT_OK : store_kernel(context, plan, &kernel, err);
}

Status store_card(const Context *context, const Card **card, Error *err)
{
    const Stored *item = NULL;
    Status status = obtain(context, NULL, &item, err);
    *card = item ? &item->card : NULL;
    return status;
}

void store_clear(void)
{
    pthread_mutex_lock(&lock);
    while (items) {
        Stored *item = items;
        items = item->next;
        kernel_free(item->kernel);
        free(item);
    }
    pthread_mutex_unlock(&lock);
}
