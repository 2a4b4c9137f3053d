#include "src/runtime/dispatch.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "src/plan/plan.h"
#include "src/runtime/choose.h"
#include "src/runtime/memo.h"
#include "src/runtime/store.h"
#include "src/runtime/trace.h"

static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static Table table;
static atomic_bool has_table, remembers_stand_ins;
static _Atomic uint32_t generation; /* of what the memo holds */

/* Everything that the choice of a kernel depends on, without padding. */
typedef struct {
    uint64_t config_hash, context_id;
    const Driver *driver;
    uint32_t generation;
    uint16_t has_workspace, of_stand_in;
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
    has_table = table.count;
    generation++;
    pthread_rwlock_unlock(&table_lock);
    return SM100EMIT_OK;
}

void dispatch_forget_stand_ins(void)
{
    if (atomic_exchange(&remembers_stand_ins, false))
        generation++;
}

/* A table's rows may end anywhere. */
int dispatch_last_alike(int m)
{
    return has_table ? m : MIN(steering_m(m), MAX_SIZE);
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

typedef struct {
    const Context *context;
    const Config *config;
    const Problem *problem;
    bool has_workspace;
} KernelRequest;

/* A kernel takes any M, so `m` only steers the choices. */
static Status plan_for(const KernelRequest *request, int m, bool hurried, Plan *plan, Error *err)
{
    const Card *card = NULL;
    TRY(store_card(request->context, &card, err));
    Config config = request->config ? *request->config : config_unsaid;
    if (!names_target(request->config))
        config.target = TARGET_NATIVE;
    if (m && !config_is_set(&config, FIELD_M))
        config.m = dispatch_last_alike(m);
    TRY(card_settle_target(card, &config, err));

    pthread_rwlock_rdlock(&table_lock);
    PlanOptions options = {.device = &card->device,
                           .table = table.count ? &table : NULL,
                           .no_workspace = !request->has_workspace,
                           .hurried = hurried};
    Status status = choose_plan(plan, &config, request->problem, &options, err);
    pthread_rwlock_unlock(&table_lock);
    return status;
}

static int64_t workspace_of(const Plan *plan, const Problem *problem)
{
    int64_t values[MAX_FORMULAS];
    problem_measure(&plan->contract, problem, values);
    return values[plan->contract.workspace_bytes];
}

/* Nothing but its speed tells a stand-in from the best kernel. */
static bool plan_stand_in(const KernelRequest *request, int m, bool hurried, const Plan *best,
                          Plan *plan)
{
    return !plan_for(request, m, hurried, plan, NULL) && plans_sum_alike(plan, best) &&
           workspace_of(plan, request->problem) == workspace_of(best, request->problem);
}

/* A loaded kernel that was chosen for a few more rows, or else one that compiles quickly. */
static const Plan *find_stand_in(const KernelRequest *request, const Plan *best, Plan *spare)
{
    enum { FEW_ROWS = 256, MORE_BY_ONE_IN = 8 };
    int m = (int)request->problem->m, first = dispatch_last_alike(m);
    int last =
        m <= FEW_ROWS || has_table ? 0 : first + MIN(first / MORE_BY_ONE_IN, MAX_SIZE - first);
    for (int more = first; more <= last; more = steering_m(more + 1))
        for (int hurried = more == first; hurried < 2; hurried++)
            if (plan_stand_in(request, more, hurried, best, spare) &&
                store_find(request->context, spare))
                return spare;
    return plan_stand_in(request, m, true, best, spare) ? spare : best;
}

static Status choose_kernel(const KernelRequest *request, bool may_stand_in,
                            const LoadedPlan **kernel, bool *is_stand_in, Error *err)
{
    Plan *best = malloc(2 * sizeof *best);
    if (!best)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    const Problem *problem = request->problem;
    Status status = plan_for(request, (int)problem->m, false, best, err);
    if (!status) {
        const Plan *plan = may_stand_in && !store_find(request->context, best)
                               ? find_stand_in(request, best, best + 1)
                               : best;
        *is_stand_in = plan->hash != best->hash;
        trace_log("%" PRId64 "x%" PRId64 "x%" PRId64 ": chose %s (%s)", problem->m, problem->n,
                  problem->k, plan->contract.launches[0].entry,
                  *is_stand_in ? "a stand-in" : plan->origin);
        status = store_kernel(request->context, plan, kernel, err);
    }
    free(best);
    return status;
}

static MemoKey key_of(const Lookup *lookup)
{
    XXH128_hash_t hash = XXH3_128bits(lookup, sizeof *lookup);
    return (MemoKey){hash.low64, hash.high64};
}

/* A graph is replayed long after, so it is worth the best kernel. */
static Status is_captured(const KernelRequest *request, bool *captured, Error *err)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    bool pushed = false;
    TRY(context_enter(request->context, &pushed, err));
    Status asked =
        CU(request->context->driver, cuStreamIsCapturing, (request->problem->stream, &status), err);
    *captured = status != CU_STREAM_CAPTURE_STATUS_NONE;
    return context_leave(request->context, pushed, asked, err);
}

Status dispatch(const Context *context, const Config *config, const Problem *problem,
                bool has_workspace, const LoadedPlan **kernel, Error *err)
{
    Lookup lookup;
    lookup.config_hash = config ? quick_hash(config) : 0;
    lookup.context_id = context->id;
    lookup.driver = context->driver;
    lookup.generation = generation;
    lookup.has_workspace = has_workspace;
    lookup.of_stand_in = false;
    choose_traits(problem, &lookup.traits);
    lookup.traits.m = dispatch_last_alike(lookup.traits.m);
    *kernel = memo_find(key_of(&lookup));
    if (*kernel)
        return SM100EMIT_OK;

    KernelRequest request = {context, config, problem, has_workspace};
    bool captured = false, is_stand_in = false;
    TRY(is_captured(&request, &captured, err));
    lookup.of_stand_in = true;
    *kernel = captured ? NULL : memo_find(key_of(&lookup));
    if (*kernel)
        return SM100EMIT_OK;
    TRY(choose_kernel(&request, !captured, kernel, &is_stand_in, err));
    lookup.of_stand_in = is_stand_in;
    memo_add(key_of(&lookup), *kernel);
    if (is_stand_in)
        remembers_stand_ins = true;
    return SM100EMIT_OK;
}

static Status preload_both(KernelRequest request, int m, Plan *plan, Error *err)
{
    TRY(plan_for(&request, m, false, plan, err));
    TRY(store_preload(request.context, plan, err));
    if (!plan->contract.workspace_bytes)
        return SM100EMIT_OK;
    request.has_workspace = false;
    TRY(plan_for(&request, m, false, plan, err));
    return store_preload(request.context, plan, err);
}

Status dispatch_preload(const Context *context, const Config *config, const Problem *problem, int m,
                        Error *err)
{
    Plan *plan = malloc(sizeof *plan);
    if (!plan)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    Status status = preload_both((KernelRequest){context, config, problem, true}, m, plan, err);
    free(plan);
    return status;
}
