#include "src/bench/bench.h"

#include <stdio.h>

#include "src/bench/heat.h"
#include "src/bench/process.h"
#include "src/runtime/choose.h"

typedef struct {
    Track track;
    Listener *listener;
    void *context;
} Worker;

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

static void plan_cases(const Track *track)
{
    for (int i = 0; i < track->run->count; i++) {
        Result *result = &track->run->results[i];
        Plan plan;
        Error why;
        if (bench_plan(track->method, track->card, &track->cases->items[i].config, &plan, &why)) {
            give_up(result, OUTCOME_REFUSED, "", &why);
        } else {
            result->resolved = plan.config;
            result->hash = plan.hash;
        }
    }
}

static Status run_heats(Worker *worker, Error *err)
{
    Track *track = &worker->track;
    Progress *at = track->progress;
    for (; at->first < track->cases->count && method_has_time(track->method);
         at->first += at->count) {
        at->count = cases_of_problem(track->cases, at->first);
        TRY(heat_run(track, err));
        TRY(worker->listener(worker->context, &track->cases->items[at->first],
                             &track->run->results[at->first], at->count, err));
    }
    return SM100EMIT_OK;
}

static Status work(void *context, Error *err)
{
    Worker *worker = context;
    Track *track = &worker->track;
    const Method *method = track->method;
    TRY(gpu_open(&track->gpu, err));
    track->workload = (Workload){&track->gpu, method->rotation_bytes, .skewed = method->skewed};
    track->peer = (Peer){&track->gpu, .library = method->peer_library};
    return run_heats(worker, err); /* the end of the process frees the rest */
}

/* After a worker's failure: rules out whatever caused it, so that the next worker gets further. */
static void convict(const Track *track, const Error *why)
{
    const Progress *at = track->progress;
    Result *results = track->run->results;
    for (Result *r = results + at->first; r < results + track->run->count; r++) {
        bool in_heat = r < results + at->first + at->count;
        if (in_heat && result_has_time(r))
            r->outcome = OUTCOME_PENDING;
        if (in_heat && at->suspect == SUSPECT_PEER)
            snprintf(r->peer_why, sizeof r->peer_why, "%.150s", why->message);
        if (r->outcome != OUTCOME_PENDING || at->suspect == SUSPECT_PEER)
            continue;
        if (at->suspect == SUSPECT_HEAT ? in_heat : r == &results[at->suspect])
            give_up(r, OUTCOME_FAILED, "", why);
        else if (at->suspect >= 0 && r->hash == results[at->suspect].hash)
            give_up(r, OUTCOME_FAILED, "not tried, as its kernel failed before: ", why);
    }
}

static Status supervise(Worker *worker, Error *err)
{
    Track *track = &worker->track;
    for (;; track->run->costs.restarts++) {
        Error why;
        track->progress->suspect = SUSPECT_NOBODY;
        Status status = process_call(work, worker, &why);
        if (!status)
            return SM100EMIT_OK;
        if (track->progress->suspect == SUSPECT_NOBODY)
            return fail(err, status, "%s", why.message);
        convict(track, &why);
    }
}

static size_t run_bytes(int count)
{
    return sizeof(Run) + (size_t)count * sizeof(Result);
}

static Status assemble_and_supervise(Worker *worker, Error *err)
{
    Track *track = &worker->track;
    Assembly *assembly = NULL;
    plan_cases(track);
    Status status =
        assembly_start(track->method, track->run, track->card, track->cases, &assembly, err);
    track->assembly = assembly;
    if (!status)
        status = supervise(worker, err);
    assembly_stop(assembly, &track->run->costs);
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
    Worker worker = {{method, card, cases, .run = *run, .progress = progress}, listener, context};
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
