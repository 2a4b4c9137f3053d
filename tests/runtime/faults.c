/* Fails each allocation and each driver call in turn. The linker routes the library's malloc here.
 */
#include <stdatomic.h>

#include "src/sim/sim.h"
#include "tests/runtime/rig.h"
#include "tests/tap.h"

static atomic_long allocations, failing_allocation, live_blocks;

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp,
// readability-identifier-naming)
void *__real_realloc(void *block, size_t bytes);
void *__real_calloc(size_t count, size_t size);
void __real_free(void *block);
void *__real_aligned_alloc(size_t alignment, size_t bytes);

static bool may_allocate(bool is_new)
{
    bool granted = ++allocations != failing_allocation;
    live_blocks += granted && is_new;
    return granted;
}

void *__wrap_realloc(void *block, size_t bytes)
{
    return may_allocate(!block) ? __real_realloc(block, bytes) : NULL;
}

void *__wrap_malloc(size_t bytes)
{
    return __wrap_realloc(NULL, bytes);
}

void *__wrap_reallocarray(void *block, size_t count, size_t size)
{
    return __wrap_realloc(block, count * size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return may_allocate(true) ? __real_calloc(count, size) : NULL;
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes)
{
    return may_allocate(true) ? __real_aligned_alloc(alignment, bytes) : NULL;
}

void __wrap_free(void *block)
{
    live_blocks -= block != NULL;
    __real_free(block);
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp,
// readability-identifier-naming)

/* All that a session of every public function holds. */
typedef struct {
    sm100emit_config *config, *small_m;
    sm100emit_table *table;
    sm100emit_plan *plan;
    sm100emit_kernel *kernel;
    char *texts[3];
} Session;

static Status use_everything(Session *s, const sm100emit_problem *problem, Error *err)
{
    sm100emit_small_m args = {.transpose_b = 1,
                              .m = 8,
                              .n = 256,
                              .k = 256,
                              .cluster_shape = {1, 1, 1},
                              .num_k_partitions = 1,
                              .num_consumer = 1};
    TRY(sm100emit_swapAB_smallM(&args, &s->small_m, err));
    TRY(sm100emit_config_parse("target = native", NULL, &s->config, err));
    TRY(sm100emit_table_parse("[row]\nM = 1\nM_end = 2\nN = 8\nK = 8\n", NULL, &s->table, err));
    TRY(sm100emit_plan_make(s->config, s->table, &s->plan, err));
    TRY(sm100emit_plan_ptx(s->plan, &s->texts[0], err));
    TRY(sm100emit_plan_explain(s->plan, &s->texts[1], err));
    TRY(sm100emit_plan_contract(s->plan, &s->texts[2], err));
    TRY(sm100emit_kernel_load(s->plan, s->texts[0], &s->kernel, err));
    TRY(sm100emit_use_table(s->table, err));
    TRY(sm100emit_warm_up(NULL, problem, 1, err));
    return sm100emit_run(NULL, problem, err);
}

static void end_session(Session *s)
{
    for (int i = 0; i < 3; i++)
        free(s->texts[i]);
    sm100emit_kernel_free(s->kernel);
    sm100emit_plan_free(s->plan);
    sm100emit_table_free(s->table);
    sm100emit_config_free(s->config);
    sm100emit_config_free(s->small_m);
}

static uint64_t fail_allocation(uint64_t nth)
{
    failing_allocation = nth ? allocations + (long)nth : 0;
    return allocations;
}

typedef struct {
    int refused, unreported, broken, leaked;
} Tally;

/*
 * The session runs with no current context, so that it must push one. Returns false once the
 * session is over before its nth step.
 */
static bool fail_once(uint64_t (*fail_nth)(uint64_t), uint64_t nth, Product *product, Tally *tally)
{
    CUcontext context = rig_current_context();
    long blocks = live_blocks;
    size_t objects = RIG_SYMBOL(sm100sim_live_objects)();
    Session session = {0};
    Error err = {0};
    MUST(cuCtxSetCurrent, (NULL));
    uint64_t before = fail_nth(nth);
    Status status = use_everything(&session, &product->problem, &err);
    bool reached = fail_nth(0) - before >= nth;
    end_session(&session);

    tally->refused += status != SM100EMIT_OK;
    tally->unreported += reached != (status != SM100EMIT_OK) || err.status != status;
    MUST(cuCtxSetCurrent, (context));
    product_fill(product, nth);
    tally->broken += !product_runs(product);
    sm100emit_use_table(NULL, NULL);
    sm100emit_unload_all();
    size_t leaked_objects = RIG_SYMBOL(sm100sim_live_objects)() - objects;
    /* A module stays behind only if unloading it is what failed. */
    if (live_blocks != blocks || leaked_objects > (strstr(err.message, "cuModuleUnload") != NULL)) {
        diag("step %llu leaked: %s", (unsigned long long)nth, err.message);
        tally->leaked++;
    }
    return reached;
}

static void fail_each(uint64_t (*fail_nth)(uint64_t), const char *step, Product *product)
{
    Tally tally = {0};
    for (uint64_t nth = 1; fail_once(fail_nth, nth, product, &tally); nth++)
        continue;
    ok(tally.refused > 10 && !tally.unreported, "each of %d failed %s gives a status",
       tally.refused, step);
    is_int(tally.leaked, 0, "none leaks");
    is_int(tally.broken, 0, "the library works after each");
}

int main(void)
{
    CUcontext context = NULL;
    rig_simulate(90, 2, 2, 0);
    MUST(cuDevicePrimaryCtxRetain, (&context, 0));
    sm100emit_unload_all();
    Product product = product_new((Recipe){.m = 2, .n = 16, .k = 16});
    fail_each(fail_allocation, "allocations", &product);
    fail_each(RIG_SYMBOL(sm100sim_fail_call), "driver calls", &product);
    product_free(&product);
    MUST(cuDevicePrimaryCtxRelease, (0));
    return done_testing();
}
