#include "src/bench/heat.h"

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

/* How far behind the best a runner may be after the trials, and still go on. */
static const double peer_margin = 1.04, case_margin = 1.3;

typedef struct {
    Result *result;           /* NULL for one of the peer's algorithms */
    int index;                /* of the case, or of the algorithm */
    sm100emit_kernel *kernel; /* a case's */
    bool out;
    Runner runners[SETTING_COUNT];
} Contender;

typedef struct {
    Track *track;
    Result *results;
    int result_count;
    Contender *contenders; /* our cases, then the peer's algorithms */
    int count, case_count;
    Runner **field;
    int calls; /* in each graph */
} Heat;

typedef struct {
    Heat *heat;
    Contender *contender;
    Setting setting;
} Recording;

/* Until the next call, a lost context or a hang is this suspect's. The simulator cannot hang. */
static void suspect(const Heat *heat, int who, double expected_us)
{
    heat->track->progress->suspect = who;
    bool watched = expected_us > 0 && !heat->track->gpu.driver->report;
    alarm(watched ? HANG_SECONDS + (unsigned)(20 * expected_us / 1e6) : 0);
}

static double expected_call_us(const Heat *heat)
{
    return 1.3 * heat->track->workload.work.floor_us + 2;
}

/* A failure costs one contender, unless it took the context with it. */
static Status excuse(const Heat *heat, Contender *c, Status status, const Error *err)
{
    if (!status || gpu_wait(&heat->track->gpu, NULL))
        return status;
    c->out = true;
    if (c->result) {
        c->result->outcome = OUTCOME_FAILED;
        snprintf(c->result->why, sizeof c->result->why, "%s", err->message);
    }
    return SM100EMIT_OK;
}

static void explain_absent_peer(const Heat *heat, const char *why)
{
    for (Result *r = heat->results; r < heat->results + heat->result_count; r++)
        snprintf(r->peer_why, sizeof r->peer_why, "%.*s", (int)sizeof r->peer_why - 1, why);
}

static Status load(const Heat *heat, Contender *c, const Plan *plan, Error *err)
{
    Track *track = heat->track;
    double began = seconds_now();
    const void *cubin = assembly_cubin(track->assembly, plan->hash);
    bool loaded = cubin && !sm100emit_kernel_load(plan, cubin, &c->kernel, NULL);
    Status status = loaded ? SM100EMIT_OK : sm100emit_kernel_load(plan, NULL, &c->kernel, err);
    track->run->costs.waiting += seconds_now() - began;
    return status ? status : workload_admit(&track->workload, c->kernel, err);
}

static Status enter_cases(Heat *heat, Error *err)
{
    Track *track = heat->track;
    for (int i = 0; i < heat->result_count; i++) {
        Result *result = &heat->results[i];
        if (result->outcome != OUTCOME_PENDING)
            continue;
        Plan plan;
        int index = track->progress->first + i;
        const Config *config = &track->cases->items[index].config;
        TRY(bench_plan(track->method, track->card, config, &plan, err));
        if (heat->count == 0)
            TRY(workload_prepare(&track->workload, config, &plan, err));
        result->work = track->workload.work;
        Contender *c = &heat->contenders[heat->count++];
        *c = (Contender){.result = result, .index = index};
        suspect(heat, index, 0);
        TRY(excuse(heat, c, load(heat, c, &plan, err), err));
    }
    heat->case_count = heat->count;
    return SM100EMIT_OK;
}

static void enter_peer(Heat *heat)
{
    Track *track = heat->track;
    bool ruled_out = heat->results[0].peer_why[0];
    if (!track->method->peer_library || track->workload.trial.config.kind != KIND_GEMM || ruled_out)
        return;
    Error why;
    suspect(heat, SUSPECT_PEER, 0);
    if (peer_prepare(&track->peer, &track->workload.trial, &why))
        explain_absent_peer(heat, why.message);
    else
        for (int i = 0; i < track->peer.algorithm_count; i++)
            heat->contenders[heat->count++] = (Contender){.index = i};
}

/* Enough for a turn, and for a round to pass through the whole rotation of weights. */
static int calls_per_graph(const Heat *heat)
{
    const Workload *w = &heat->track->workload;
    double for_turn = heat->track->method->turn_us / expected_call_us(heat);
    double for_rotation = (double)w->rotation_bytes / fmax(w->work.weight_bytes, 1);
    if (heat->track->method->cull)
        for_rotation /= heat->count;
    /* Weights that take so little of a call's time make no odds, warm or cold. */
    for_rotation = fmin(for_rotation, 4 * for_turn);
    return (int)fmin(fmax(ceil(fmax(for_turn, for_rotation)), MIN_CALLS), MAX_CALLS);
}

static Status launch(const Heat *heat, const Contender *c, const Problem *problem, Error *err)
{
    return c->result ? sm100emit_launch(c->kernel, problem, err)
                     : peer_launch(&heat->track->peer, c->index, problem, err);
}

static Status record_calls(void *context, Error *err)
{
    const Recording *r = context;
    Track *track = r->heat->track;
    for (int i = 0; i < r->heat->calls; i++) {
        Problem problem = workload_next(&track->workload);
        TRY(launch(r->heat, r->contender, &problem, err));
        if (r->setting == SETTING_ALONE)
            TRY(gpu_launch_bystander(&track->gpu, err));
    }
    return SM100EMIT_OK;
}

/* Plain calls come first, so that a fault is laid at the right door. Two of them can overlap. */
static Status try_out(const Heat *heat, const Contender *c, Error *err)
{
    int who = c->result ? c->index : SUSPECT_PEER;
    suspect(heat, who, 0);
    for (int i = 0; i < (c->result ? 2 : 1); i++) {
        Problem problem = workload_next(&heat->track->workload);
        TRY(launch(heat, c, &problem, err));
    }
    suspect(heat, who, expected_call_us(heat));
    return gpu_wait(&heat->track->gpu, err);
}

static Status make_graphs(Heat *heat, Contender *c, Error *err)
{
    TRY(try_out(heat, c, err));
    for (Setting setting = 0; setting < SETTING_COUNT; setting++) {
        Recording recording = {heat, c, setting};
        Runner *runner = &c->runners[setting];
        runner->calls = heat->calls;
        if (heat->track->method->timed[setting])
            TRY(race_capture(&heat->track->gpu, record_calls, &recording, &runner->graph, err));
    }
    return SM100EMIT_OK;
}

static double best_time(const Heat *heat, int from, int to, Setting setting)
{
    double best = INFINITY;
    for (const Contender *c = heat->contenders + from; c < heat->contenders + to; c++)
        if (!c->out && !c->runners[setting].retired)
            best = fmin(best, c->runners[setting].us);
    return best;
}

/* Of these contenders, at most `places` go on, and only those near the best. */
static void retire(Heat *heat, int from, int to, Setting setting, double margin, int places)
{
    double limit = margin * best_time(heat, from, to, setting);
    for (int i = from; i < to; i++) {
        Runner *runner = &heat->contenders[i].runners[setting];
        int ahead = 0;
        for (const Contender *c = heat->contenders + from; c < heat->contenders + to; c++)
            ahead += !c->out && c->runners[setting].us < runner->us;
        runner->retired = runner->us > limit || ahead >= places;
    }
}

/* Trials choose who goes on, and then fresh rounds time them: a lucky trial does not count. */
static Status time_setting(Heat *heat, Setting setting, Error *err)
{
    Track *track = heat->track;
    int count = 0, rounds = track->method->rounds;
    for (Contender *c = heat->contenders; c < heat->contenders + heat->count; c++)
        if (!c->out)
            heat->field[count++] = &c->runners[setting];
    double round_us = expected_call_us(heat) * heat->calls * count;
    suspect(heat, SUSPECT_HEAT, round_us * (TRIAL_ROUNDS + rounds));
    TRY(race_run(&track->gpu, &track->stopwatch, heat->field, count, TRIAL_ROUNDS, err));
    retire(heat, heat->case_count, heat->count, setting, peer_margin, PEER_FINALISTS);
    if (track->method->cull)
        retire(heat, 1, heat->case_count, setting, case_margin, heat->case_count);
    TRY(race_run(&track->gpu, &track->stopwatch, heat->field, count, rounds, err));

    double peer_us = best_time(heat, heat->case_count, heat->count, setting);
    for (Contender *c = heat->contenders; c < heat->contenders + heat->case_count; c++) {
        c->result->us[setting] = c->runners[setting].us;
        c->result->peer_us[setting] = isinf(peer_us) ? 0 : peer_us;
    }
    return SM100EMIT_OK;
}

static Setting first_setting(const Heat *heat)
{
    return heat->track->method->timed[SETTING_CHAINED] ? SETTING_CHAINED : SETTING_ALONE;
}

static Status verify_case(Heat *heat, Contender *c, Error *err)
{
    Track *track = heat->track;
    Setting setting = first_setting(heat);
    suspect(heat, c->index, 1e6);
    TRY(verify_graph(&track->workload, c->kernel, c->runners[setting].graph, err));
    TRY(verify_chain(&track->workload, c->kernel, &track->links, err));
    c->result->outcome = OUTCOME_PASSED;
    return SM100EMIT_OK;
}

static Contender *fastest_unverified(const Heat *heat)
{
    Contender *best = NULL;
    for (Contender *c = heat->contenders; c < heat->contenders + heat->case_count; c++)
        if (c->result->outcome == OUTCOME_PENDING &&
            (!best || result_total_us(c->result) < result_total_us(best->result)))
            best = c;
    return best;
}

/* A peer that was told to compute something else is no yardstick. */
static void verify_peer(Heat *heat, const Contender *right)
{
    Track *track = heat->track;
    const Contender *c = heat->contenders + heat->case_count;
    while (c < heat->contenders + heat->count && c->out)
        c++;
    if (c == heat->contenders + heat->count ||
        !peer_computes_the_same(&track->workload.trial.config))
        return;
    Error why;
    suspect(heat, SUSPECT_PEER, 1e6);
    if (!verify_agreement(&track->workload, right->kernel, &track->peer, c->index, &why))
        return;
    explain_absent_peer(heat, why.message);
    for (int i = 0; i < heat->result_count; i++)
        memset(heat->results[i].peer_us, 0, sizeof heat->results[i].peer_us);
}

static Status verify_cases(Heat *heat, Error *err)
{
    Verify verify = heat->track->method->verify;
    const Contender *right = NULL;
    for (Contender *c = NULL; (c = fastest_unverified(heat));) {
        if (verify == VERIFY_NONE || (verify == VERIFY_WINNER && right)) {
            c->result->outcome = OUTCOME_TIMED;
            continue;
        }
        TRY(excuse(heat, c, verify_case(heat, c, err), err));
        right = c->out ? right : c;
    }
    if (right)
        verify_peer(heat, right);
    return SM100EMIT_OK;
}

static Status contest(Heat *heat, Error *err)
{
    suspect(heat, SUSPECT_HEAT, 0);
    TRY(enter_cases(heat, err));
    if (heat->count == 0)
        return SM100EMIT_OK;
    enter_peer(heat);
    heat->calls = calls_per_graph(heat);
    int peers = 0;
    for (Contender *c = heat->contenders; c < heat->contenders + heat->count; c++) {
        if (!c->out)
            TRY(excuse(heat, c, make_graphs(heat, c, err), err));
        peers += !c->result && !c->out;
    }
    if (peers == 0 && heat->count > heat->case_count)
        explain_absent_peer(heat, err->message);
    for (Setting setting = 0; setting < SETTING_COUNT; setting++)
        if (heat->track->method->timed[setting])
            TRY(time_setting(heat, setting, err));
    return verify_cases(heat, err);
}

Status heat_run(Track *track, Error *err)
{
    size_t capacity = (size_t)track->progress->count + MAX_ALGORITHMS;
    Heat heat = {.track = track,
                 .results = &track->run->results[track->progress->first],
                 .result_count = track->progress->count,
                 .contenders = calloc(capacity, sizeof(Contender)),
                 .field = calloc(capacity, sizeof(Runner *))};
    Status status = heat.contenders && heat.field ? contest(&heat, err)
                                                  : fail(err, SM100EMIT_ENOMEM, "out of memory");
    for (int i = 0; i < heat.count; i++) {
        for (Setting setting = 0; setting < SETTING_COUNT; setting++)
            race_release(&track->gpu, &heat.contenders[i].runners[setting].graph);
        sm100emit_kernel_free(heat.contenders[i].kernel);
    }
    free(heat.contenders);
    free((void *)heat.field);
    if (!status)
        suspect(&heat, SUSPECT_NOBODY, 0);
    return status;
}
