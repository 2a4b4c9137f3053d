#include "src/bench/case_group.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/math.h"

enum {
    MIN_CALLS = 2,
    MAX_CALLS = 256,
    TRIAL_ROUNDS = 2, /* the lower of two times leaves out a graph's upload */
    PEER_FINALISTS = 3,
    HANG_SECONDS = 4,
};

/* How far behind the best a graph may be after the trials, and still go on. */
static const double peer_margin = 1.04, case_margin = 1.3;

typedef struct {
    Result *result;           /* NULL for one of the peer's algorithms */
    int index;                /* of the case, or of the algorithm */
    sm100emit_kernel *kernel; /* a case's */
    bool out;
    TimedGraph graphs[SETTING_COUNT];
} Contender;

typedef struct {
    BenchState *state;
    Result *results;
    int result_count;
    Contender *contenders; /* our cases, then the peer's algorithms */
    int count, case_count;
    TimedGraph **field;
    int calls; /* in each graph */
} CaseGroup;

typedef struct {
    CaseGroup *group;
    Contender *contender;
    Setting setting;
} Recording;

/* Until the next call, a lost context or a hang is this suspect's. The simulator cannot hang. */
static void suspect(const CaseGroup *group, int who, double expected_us)
{
    group->state->progress->suspect = who;
    bool watched = expected_us > 0 && !group->state->gpu.driver->report;
    alarm(watched ? HANG_SECONDS + (unsigned)(20 * expected_us / 1e6) : 0);
}

static double expected_call_us(const CaseGroup *group)
{
    return 1.3 * group->state->workload.work.floor_us + 2;
}

/* A failure costs one contender, unless it took the context with it. */
static Status excuse(const CaseGroup *group, Contender *c, Status status, const Error *err)
{
    if (!status || gpu_wait(&group->state->gpu, NULL))
        return status;
    c->out = true;
    if (c->result) {
        c->result->outcome = OUTCOME_FAILED;
        snprintf(c->result->why, sizeof c->result->why, "%s", err->message);
    }
    return SM100EMIT_OK;
}

static void explain_absent_peer(const CaseGroup *group, const char *why)
{
    for (Result *r = group->results; r < group->results + group->result_count; r++)
        snprintf(r->peer_why, sizeof r->peer_why, "%.*s", (int)sizeof r->peer_why - 1, why);
}

static Status load(const CaseGroup *group, Contender *c, const Plan *plan, Error *err)
{
    BenchState *state = group->state;
    double began = seconds_now();
    const void *cubin = assembly_cubin(state->assembly, plan->hash);
    bool loaded = cubin && !sm100emit_kernel_load(plan, cubin, &c->kernel, NULL);
    Status status = loaded ? SM100EMIT_OK : sm100emit_kernel_load(plan, NULL, &c->kernel, err);
    state->run->costs.waiting += seconds_now() - began;
    return status ? status : workload_admit(&state->workload, c->kernel, err);
}

static Status enter_cases(CaseGroup *group, Error *err)
{
    BenchState *state = group->state;
    for (int i = 0; i < group->result_count; i++) {
        Result *result = &group->results[i];
        if (result->outcome != OUTCOME_PENDING)
            continue;
        Plan plan;
        int index = state->progress->first + i;
        const Config *config = &state->cases->items[index].config;
        TRY(bench_plan(state->method, state->card, config, &plan, err));
        if (group->count == 0)
            TRY(workload_prepare(&state->workload, config, &plan, err));
        result->work = state->workload.work;
        Contender *c = &group->contenders[group->count++];
        *c = (Contender){.result = result, .index = index};
        suspect(group, index, 0);
        TRY(excuse(group, c, load(group, c, &plan, err), err));
    }
    group->case_count = group->count;
    return SM100EMIT_OK;
}

static void enter_peer(CaseGroup *group)
{
    BenchState *state = group->state;
    bool ruled_out = group->results[0].peer_why[0];
    if (!state->method->peer_library || state->workload.trial.config.kind != KIND_GEMM || ruled_out)
        return;
    Error why;
    suspect(group, SUSPECT_PEER, 0);
    if (peer_prepare(&state->peer, &state->workload.trial, &why))
        explain_absent_peer(group, why.message);
    else
        for (int i = 0; i < state->peer.algorithm_count; i++)
            group->contenders[group->count++] = (Contender){.index = i};
}

/* Enough for a turn, and for a round to pass through the whole rotation of weights. */
static int calls_per_graph(const CaseGroup *group)
{
    const BenchInputs *w = &group->state->workload;
    double for_turn = group->state->method->turn_us / expected_call_us(group);
    double for_rotation = (double)w->rotation_bytes / fmax(w->work.weight_bytes, 1);
    if (group->state->method->cull)
        for_rotation /= group->count;
    /* Weights that take so little of a call's time make no odds, warm or cold. */
    for_rotation = fmin(for_rotation, 4 * for_turn);
    return (int)fmin(fmax(ceil(fmax(for_turn, for_rotation)), MIN_CALLS), MAX_CALLS);
}

static Status launch(const CaseGroup *group, const Contender *c, const Problem *problem, Error *err)
{
    return c->result ? sm100emit_launch(c->kernel, problem, err)
                     : peer_launch(&group->state->peer, c->index, problem, err);
}

static Status record_calls(void *context, Error *err)
{
    const Recording *r = context;
    BenchState *state = r->group->state;
    for (int i = 0; i < r->group->calls; i++) {
        Problem problem = workload_next(&state->workload);
        TRY(launch(r->group, r->contender, &problem, err));
        if (r->setting == SETTING_ALONE)
            TRY(gpu_launch_bystander(&state->gpu, err));
    }
    return SM100EMIT_OK;
}

/* Plain calls come first, so that a fault is laid at the right door. Two of them can overlap. */
static Status try_out(const CaseGroup *group, const Contender *c, Error *err)
{
    int who = c->result ? c->index : SUSPECT_PEER;
    suspect(group, who, 0);
    for (int i = 0; i < (c->result ? 2 : 1); i++) {
        Problem problem = workload_next(&group->state->workload);
        TRY(launch(group, c, &problem, err));
    }
    suspect(group, who, expected_call_us(group));
    return gpu_wait(&group->state->gpu, err);
}

static Status make_graphs(CaseGroup *group, Contender *c, Error *err)
{
    TRY(try_out(group, c, err));
    for (Setting setting = 0; setting < SETTING_COUNT; setting++) {
        Recording recording = {group, c, setting};
        TimedGraph *timed = &c->graphs[setting];
        timed->calls = group->calls;
        if (group->state->method->timed[setting])
            TRY(race_capture(&group->state->gpu, record_calls, &recording, &timed->graph, err));
    }
    return SM100EMIT_OK;
}

static double best_time(const CaseGroup *group, int from, int to, Setting setting)
{
    double best = INFINITY;
    for (const Contender *c = group->contenders + from; c < group->contenders + to; c++)
        if (!c->out && !c->graphs[setting].retired)
            best = fmin(best, c->graphs[setting].us);
    return best;
}

/* Of these contenders, at most `places` go on, and only those near the best. */
static void retire(CaseGroup *group, int from, int to, Setting setting, double margin, int places)
{
    double limit = margin * best_time(group, from, to, setting);
    for (int i = from; i < to; i++) {
        TimedGraph *timed = &group->contenders[i].graphs[setting];
        int ahead = 0;
        for (const Contender *c = group->contenders + from; c < group->contenders + to; c++)
            ahead += !c->out && c->graphs[setting].us < timed->us;
        timed->retired = timed->us > limit || ahead >= places;
    }
}

/* Trials choose who goes on, and then fresh rounds time them: a lucky trial does not count. */
static Status time_setting(CaseGroup *group, Setting setting, Error *err)
{
    BenchState *state = group->state;
    int count = 0, rounds = state->method->rounds;
    for (Contender *c = group->contenders; c < group->contenders + group->count; c++)
        if (!c->out)
            group->field[count++] = &c->graphs[setting];
    double round_us = expected_call_us(group) * group->calls * count;
    suspect(group, SUSPECT_GROUP, round_us * (TRIAL_ROUNDS + rounds));
    TRY(race_run(&state->gpu, &state->stopwatch, group->field, count, TRIAL_ROUNDS, err));
    retire(group, group->case_count, group->count, setting, peer_margin, PEER_FINALISTS);
    if (state->method->cull)
        retire(group, 1, group->case_count, setting, case_margin, group->case_count);
    TRY(race_run(&state->gpu, &state->stopwatch, group->field, count, rounds, err));

    double peer_us = best_time(group, group->case_count, group->count, setting);
    for (Contender *c = group->contenders; c < group->contenders + group->case_count; c++) {
        c->result->us[setting] = c->graphs[setting].us;
        c->result->peer_us[setting] = isinf(peer_us) ? 0 : peer_us;
    }
    return SM100EMIT_OK;
}

static Setting first_setting(const CaseGroup *group)
{
    return group->state->method->timed[SETTING_CHAINED] ? SETTING_CHAINED : SETTING_ALONE;
}

static Status verify_case(CaseGroup *group, Contender *c, Error *err)
{
    BenchState *state = group->state;
    Setting setting = first_setting(group);
    suspect(group, c->index, 1e6);
    TRY(verify_graph(&state->workload, c->kernel, c->graphs[setting].graph, err));
    TRY(verify_chain(&state->workload, c->kernel, &state->links, err));
    c->result->outcome = OUTCOME_PASSED;
    return SM100EMIT_OK;
}

static Contender *fastest_unverified(const CaseGroup *group)
{
    Contender *best = NULL;
    for (Contender *c = group->contenders; c < group->contenders + group->case_count; c++)
        if (c->result->outcome == OUTCOME_PENDING &&
            (!best || result_total_us(c->result) < result_total_us(best->result)))
            best = c;
    return best;
}

/* A peer that was told to compute something else is no yardstick. */
static void verify_peer(CaseGroup *group, const Contender *right)
{
    BenchState *state = group->state;
    const Contender *c = group->contenders + group->case_count;
    while (c < group->contenders + group->count && c->out)
        c++;
    if (c == group->contenders + group->count ||
        !peer_computes_the_same(&state->workload.trial.config))
        return;
    Error why;
    suspect(group, SUSPECT_PEER, 1e6);
    if (!verify_agreement(&state->workload, right->kernel, &state->peer, c->index, &why))
        return;
    explain_absent_peer(group, why.message);
    for (int i = 0; i < group->result_count; i++)
        memset(group->results[i].peer_us, 0, sizeof group->results[i].peer_us);
}

static Status verify_cases(CaseGroup *group, Error *err)
{
    Verify verify = group->state->method->verify;
    const Contender *right = NULL;
    for (Contender *c = NULL; (c = fastest_unverified(group));) {
        if (verify == VERIFY_NONE || (verify == VERIFY_WINNER && right)) {
            c->result->outcome = OUTCOME_TIMED;
            continue;
        }
        TRY(excuse(group, c, verify_case(group, c, err), err));
        right = c->out ? right : c;
    }
    if (right)
        verify_peer(group, right);
    return SM100EMIT_OK;
}

static Status contest(CaseGroup *group, Error *err)
{
    suspect(group, SUSPECT_GROUP, 0);
    TRY(enter_cases(group, err));
    if (group->count == 0)
        return SM100EMIT_OK;
    enter_peer(group);
    group->calls = calls_per_graph(group);
    int peers = 0;
    for (Contender *c = group->contenders; c < group->contenders + group->count; c++) {
        if (!c->out)
            TRY(excuse(group, c, make_graphs(group, c, err), err));
        peers += !c->result && !c->out;
    }
    if (peers == 0 && group->count > group->case_count)
        explain_absent_peer(group, err->message);
    for (Setting setting = 0; setting < SETTING_COUNT; setting++)
        if (group->state->method->timed[setting])
            TRY(time_setting(group, setting, err));
    return verify_cases(group, err);
}

Status run_case_group(BenchState *state, Error *err)
{
    size_t capacity = (size_t)state->progress->count + MAX_ALGORITHMS;
    CaseGroup group = {.state = state,
                       .results = &state->run->results[state->progress->first],
                       .result_count = state->progress->count,
                       .contenders = calloc(capacity, sizeof(Contender)),
                       .field = calloc(capacity, sizeof(TimedGraph *))};
    Status status = group.contenders && group.field ? contest(&group, err)
                                                    : fail(err, SM100EMIT_ENOMEM, "out of memory");
    for (int i = 0; i < group.count; i++) {
        for (Setting setting = 0; setting < SETTING_COUNT; setting++)
            race_release(&state->gpu, &group.contenders[i].graphs[setting].graph);
        sm100emit_kernel_free(group.contenders[i].kernel);
    }
    free(group.contenders);
    free((void *)group.field);
    if (!status)
        suspect(&group, SUSPECT_NOBODY, 0);
    return status;
}
