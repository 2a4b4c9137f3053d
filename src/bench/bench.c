#include "src/bench/bench.h"

#include <stdio.h>

#include "src/bench/case_group.h"
#include "src/bench/process.h"
#include "src/runtime/choose.h"

typedef struct {
    BenchState state;
    Listener *listener;
    void *context;
} BenchChild;

static Status probe(void *card, Error *err)
{
    const Driver *driver = NULL;
    TRY(driver_current(&driver, err));
    return context_adopt(driver, card, err);
}

Status bench_find_card(Card *card, Error *err)
{
    Card *shared = shared_alloc(sizeof *shared);
    if (!shared)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    Status status = process_call(probe, shared, err);
    *card = *shared;
    shared_free(shared, sizeof *shared);
    return status;
}

/* The same choices with N and K left open, unless they need the sizes. */
static void make_generic(Plan *plan, const Card *card)
{
    Plan generic;
    Config config = plan->config;
    config.n = config.k = AUTO;
    if (!plan_make(&generic, &config, &(PlanOptions){.device = &card->device}, NULL))
        *plan = generic;
}

Status bench_plan(const Method *method, const Card *card, const Config *config, Plan *plan,
                  Error *err)
{
    Config settled = *config;
    TRY(card_settle_target(card, &settled, err));
    Problem sizes = workload_sizes(config);
    PlanOptions options = {.device = &card->device, .table = method->table};
    TRY(choose_plan(plan, &settled, &sizes, &options, err));
    if (method->generic)
        make_generic(plan, card);
    return SM100EMIT_OK;
}

static void give_up(Result *result, Outcome outcome, const char *preface, const Error *why)
{
    result->outcome = outcome;
    snprintf(result->why, sizeof result->why, "%s%.400s", preface, why->message);
}

static void plan_cases(const BenchState *state)
{
    for (int i = 0; i < state->run->count; i++) {
        Result *result = &state->run->results[i];
        Plan plan;
        Error why;
        if (bench_plan(state->method, state->card, &state->cases->items[i].config, &plan, &why)) {
            give_up(result, OUTCOME_REFUSED, "", &why);
        } else {
            result->resolved = plan.config;
            result->hash = plan.hash;
        }
    }
}

static Status run_heats(BenchChild *worker, Error *err)
{
    BenchState *state = &worker->state;
    Progress *at = state->progress;
    for (; at->first < state->cases->count && method_has_time(state->method);
         at->first += at->count) {
        at->count = cases_of_problem(state->cases, at->first);
        TRY(run_case_group(state, err));
        TRY(worker->listener(worker->context, &state->cases->items[at->first],
                             &state->run->results[at->first], at->count, err));
    }
    return SM100EMIT_OK;
}

static Status work(void *context, Error *err)
{
    BenchChild *worker = context;
    BenchState *state = &worker->state;
    const Method *method = state->method;
    TRY(gpu_open(&state->gpu, err));
    state->workload = (BenchInputs){&state->gpu, method->rotation_bytes, .skewed = method->skewed};
    state->peer = (Peer){&state->gpu, .library = method->peer_library};
    return run_heats(worker, err); /* the end of the process frees the rest */
}

/* After a worker's failure: rules out whatever caused it, so that the next worker gets further. */
static void convict(const BenchState *state, const Error *why)
{
    const Progress *at = state->progress;
    Result *results = state->run->results;
    for (Result *r = results + at->first; r < results + state->run->count; r++) {
        bool in_heat = r < results + at->first + at->count;
        if (in_heat && result_has_time(r))
            r->outcome = OUTCOME_PENDING;
        if (in_heat && at->suspect == SUSPECT_PEER)
            snprintf(r->peer_why, sizeof r->peer_why, "%.150s", why->message);
        if (r->outcome != OUTCOME_PENDING || at->suspect == SUSPECT_PEER)
            continue;
        if (at->suspect == SUSPECT_GROUP ? in_heat : r == &results[at->suspect])
            give_up(r, OUTCOME_FAILED, "", why);
        else if (at->suspect >= 0 && r->hash == results[at->suspect].hash)
            give_up(r, OUTCOME_FAILED, "not tried, as its kernel failed before: ", why);
    }
}

static Status supervise(BenchChild *worker, Error *err)
{
    BenchState *state = &worker->state;
    for (;; state->run->costs.restarts++) {
        Error why;
        state->progress->suspect = SUSPECT_NOBODY;
        Status status = process_call(work, worker, &why);
        if (!status)
            return SM100EMIT_OK;
        if (state->progress->suspect == SUSPECT_NOBODY)
            return fail(err, status, "%s", why.message);
        convict(state, &why);
    }
}

static size_t run_bytes(int count)
{
    return sizeof(Run) + (size_t)count * sizeof(Result);
}

static Status assemble_and_supervise(BenchChild *worker, Error *err)
{
    BenchState *state = &worker->state;
    Assembly *assembly = NULL;
    plan_cases(state);
    Status status =
        assembly_start(state->method, state->run, state->card, state->cases, &assembly, err);
    state->assembly = assembly;
    if (!status)
        status = supervise(worker, err);
    assembly_stop(assembly, &state->run->costs);
    return status;
}

Status bench_run(const Method *method, const Card *card, const Cases *cases, Listener *listener,
                 void *context, Run **run, Error *err)
{
    *run = shared_alloc(run_bytes(cases->count));
    if (!*run)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    (*run)->count = cases->count;
    Progress *progress = shared_alloc(sizeof *progress);
    BenchChild worker = {
        {method, card, cases, .run = *run, .progress = progress}, listener, context};
    Status status = progress ? assemble_and_supervise(&worker, err)
                             : fail(err, SM100EMIT_ENOMEM, "out of memory");
    shared_free(progress, sizeof *progress);
    return status;
}

void bench_run_free(Run *run)
{
    if (run)
        shared_free(run, run_bytes(run->count));
}
