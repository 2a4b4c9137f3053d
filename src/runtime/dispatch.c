#include "src/runtime/dispatch.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "src/runtime/choose.h"
#include "src/runtime/memo.h"
#include "src/runtime/store.h"
#include "src/runtime/trace.h"

static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static Table table;
static _Atomic uint32_t table_version;

/* Everything that the choice of a kernel depends on, without padding. */
typedef struct {
    uint64_t config_hash, context_id;
    const Driver *driver;
    uint32_t table_version, has_workspace;
    Traits traits;
} Lookup;

Status dispatch_use_table(const Table *wanted, Error *err)
{
    Table copy = {0};
    if (wanted && wanted->count) {
        copy = (Table){malloc(wanted->count * sizeof *copy.rows), wanted->count};
        if (!copy.rows)
            return fail(err, SM100EMIT_ENOMEM, "out of memory");
        memcpy(copy.rows, wanted->rows, wanted->count * sizeof *copy.rows);
    }
    pthread_rwlock_wrlock(&table_lock);
    table_free(&table);
    table = copy;
    table_version++;
    pthread_rwlock_unlock(&table_lock);
    return SM100EMIT_OK;
}

Status dispatch_context(const Problem *problem, Context *context, Error *err)
{
    const Driver *driver = NULL;
    TRY(driver_current(&driver, err));
    const void *output = problem->c.data ? problem->c.data : problem->scale_c.data;
    return context_find(driver, problem->stream, output, context, err);
}

/* Here the default is the card's own target, and not the one that PTX is emitted for. */
static bool names_target(const Config *config)
{
    return config &&
           (config->line[FIELD_TARGET] != NOT_GIVEN || config->target != config_unsaid.target);
}

/* XXH3 takes up to 240 bytes at a time in half the time that it takes more. */
static uint64_t quick_hash(const Config *config)
{
    enum { BYTES = offsetof(Config, line), HALF = BYTES / 2 };
    uint64_t first = XXH3_64bits(config, HALF) + names_target(config);
    return XXH3_64bits_withSeed((const char *)config + HALF, BYTES - HALF, first);
}

static Status plan_for_card(Plan *plan, const Context *context, const Config *said,
                            const Problem *problem, bool has_workspace, Error *err)
{
    const Card *card = NULL;
    TRY(store_card(context, &card, err));
    Config config = said ? *said : config_unsaid;
    if (!names_target(said))
        config.target = TARGET_NATIVE;
    TRY(card_settle_target(card, &config, err));

    pthread_rwlock_rdlock(&table_lock);
    PlanOptions options = {.device = &card->device,
                           .table = table.count ? &table : NULL,
                           .no_workspace = !has_workspace};
    Status status = choose_plan(plan, &config, problem, &options, err);
    pthread_rwlock_unlock(&table_lock);
    return status;
}

static Status choose_kernel(const Context *context, const Config *config, const Problem *problem,
                            bool has_workspace, const LoadedPlan **kernel, Error *err)
{
    Plan *plan = malloc(sizeof *plan);
    if (!plan)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    Status status = plan_for_card(plan, context, config, problem, has_workspace, err);
    if (!status) {
        trace_log("%" PRId64 "x%" PRId64 "x%" PRId64 ": chose %s (%s)", problem->m, problem->n,
                  problem->k, plan->contract.launches[0].entry, plan->origin);
        status = store_kernel(context, plan, kernel, err);
    }
    free(plan);
    return status;
}

Status dispatch(const Context *context, const Config *config, const Problem *problem,
                bool has_workspace, const LoadedPlan **kernel, Error *err)
{
    Lookup request;
    request.config_hash = config ? quick_hash(config) : 0;
    request.context_id = context->id;
    request.driver = context->driver;
    request.table_version = table_version;
    request.has_workspace = has_workspace;
    choose_traits(problem, &request.traits);
    XXH128_hash_t hash = XXH3_128bits(&request, sizeof request);
    MemoKey key = {hash.low64, hash.high64};

    *kernel = memo_find(key);
    if (*kernel)
        return SM100EMIT_OK;
    TRY(choose_kernel(context, config, problem, has_workspace, kernel, err));
    memo_add(key, *kernel);
    return SM100EMIT_OK;
}
