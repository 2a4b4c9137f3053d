/* The sixteen barriers of a CTA, and the barrier of a cluster. Whole warps arrive at both. */
#include "src/sim/isa/families.h"

enum { BARRIER_COUNT = 16 };

typedef enum { BARRIER_SYNC, BARRIER_ARRIVE, BARRIER_POPC, BARRIER_AND, BARRIER_OR } BarrierUse;

typedef struct NamedBarrier {
    Signal signal;
    const Cta *cta;
    uint32_t warps;    /* a bit for each that has arrived */
    uint32_t expected; /* threads; 0 for all that have not exited */
    uint32_t ayes, noes;
    Clock clock;
} NamedBarrier;

typedef struct ClusterBarrier {
    Signal signal; /* `changes` counts its completions */
    const Cluster *cluster;
    Clock gathering, passed;
} ClusterBarrier;

typedef struct WarpBarriers {
    const NamedBarrier *waits_at;
    bool freed;
    uint32_t ayes, noes;
    uint64_t cluster_arrivals, cluster_waits;
} WarpBarriers;

static void note_exit(Cta *cta);

static WarpBarriers *state_of(Warp *warp)
{
    Cluster *cluster = warp->cta->cluster;
    if (!warp->barriers) {
        warp->barriers = heap_alloc(&cluster->heap, sizeof *warp->barriers);
        cluster->on_warp_exit = note_exit;
    }
    return warp->barriers;
}

static uint32_t arrived_threads(const NamedBarrier *barrier)
{
    return (uint32_t)__builtin_popcount(barrier->warps) * WARP_SIZE;
}

static uint32_t expected_threads(const NamedBarrier *barrier)
{
    return barrier->expected ? barrier->expected : barrier->cta->live_warps * WARP_SIZE;
}

static void describe_named(const Signal *signal, Report *report)
{
    const NamedBarrier *barrier = (const NamedBarrier *)signal;
    report_add(report, "barrier %td has %u of %u threads", barrier - barrier->cta->barriers,
               arrived_threads(barrier), expected_threads(barrier));
}

static NamedBarrier *named_barrier(const Step *step, uint32_t number)
{
    Cta *cta = step->cta;
    if (number >= BARRIER_COUNT)
        step_fail(step, FAULT_BARRIER, "there is no barrier %u", number);
    if (!cta->barriers) {
        cta->barriers = heap_alloc(&step->cluster->heap, BARRIER_COUNT * sizeof *cta->barriers);
        for (int i = 0; i < BARRIER_COUNT; i++)
            cta->barriers[i] =
                (NamedBarrier){{0, describe_named}, cta, .clock = cluster_new_clock(step->cluster)};
    }
    return &cta->barriers[number];
}

static void open_if_full(NamedBarrier *barrier)
{
    if (!barrier->warps || arrived_threads(barrier) < expected_threads(barrier))
        return;
    const Cta *cta = barrier->cta;
    for (Warp *warp = cta->warps; warp < cta->warps + cta->warp_count; warp++) {
        WarpBarriers *state = warp->barriers;
        if (!state || state->waits_at != barrier || state->freed)
            continue;
        clock_join(&warp->clock, &barrier->clock);
        state->freed = true;
        state->ayes = barrier->ayes;
        state->noes = barrier->noes;
    }
    clock_clear(&barrier->clock);
    barrier->warps = barrier->ayes = barrier->noes = 0;
    barrier->signal.changes++;
}

static void arrive_at_named(const Step *step, BarrierUse use)
{
    bool reduces = use >= BARRIER_POPC;
    bool counted = step->instr->operand_count == (reduces ? 4 : 2);
    NamedBarrier *barrier = named_barrier(step, (uint32_t)step_uniform(step, reduces));
    uint32_t threads = counted ? (uint32_t)step_uniform(step, reduces + 1) : 0;
    uint32_t all = step->cta->warp_count * WARP_SIZE;
    if (counted && (threads == 0 || threads % WARP_SIZE))
        step_fail(step, FAULT_BARRIER, "the count %u is not a positive multiple of 32", threads);
    if (barrier->warps &&
        (threads ? threads : all) != (barrier->expected ? barrier->expected : all))
        step_fail(step, FAULT_BARRIER, "it counts %u threads, but those already there count %u",
                  threads ? threads : all, expected_threads(barrier));
    if (barrier->warps >> step->warp->index & 1)
        step_fail(step, FAULT_BARRIER, "the warp arrives again before the barrier has completed");

    barrier->expected = threads;
    barrier->warps |= 1U << step->warp->index;
    FOR_LANES(lane, reduces ? step->lanes : 0) {
        bool aye = step_value(step, (int)step->instr->operand_count - 1, lane) & 1;
        barrier->ayes += aye;
        barrier->noes += !aye;
    }
    warp_snapshot(step->warp, &barrier->clock);
    warp_meet(step->warp, ALL_LANES);
    if (use != BARRIER_ARRIVE)
        state_of(step->warp)->waits_at = barrier;
    step_progress(step);
    open_if_full(barrier);
}

static void run_named(Step *step)
{
    BarrierUse use = *(const BarrierUse *)step->instr->form;
    WarpBarriers *state = state_of(step->warp);
    if (!state->waits_at)
        arrive_at_named(step, use);
    if (state->waits_at && !state->freed) {
        step_block(step, &state->waits_at->signal);
        return;
    }
    state->waits_at = NULL;
    state->freed = false;
    FOR_LANES(lane, use >= BARRIER_POPC ? step->lanes : 0)
        step_target(step, &step->operands[0])[lane] = use == BARRIER_POPC  ? state->ayes
                                                      : use == BARRIER_AND ? !state->noes
                                                                           : state->ayes > 0;
}

static void decode_named(Decoder *decoder)
{
    BarrierUse *use = decode_form(decoder, sizeof *use);
    decode_flag(decoder, "cta");
    decode_flag(decoder, "aligned");
    *use = decode_required_choice(decoder, "sync|arrive|red");
    if (*use == BARRIER_POPC) {
        *use += decode_required_choice(decoder, "popc|and|or");
        decode_type(decoder, *use == BARRIER_POPC ? ONLY(U32) : ONLY(PRED));
    }
    decode_operands(decoder, *use == BARRIER_SYNC     ? "s?s"
                             : *use == BARRIER_ARRIVE ? "ss"
                                                      : "dss?s");
    decoder->instr->convergence = CONVERGE_WARP;
    decoder->instr->run = run_named;
}

static uint32_t missing_warps(const ClusterBarrier *barrier)
{
    const Cluster *cluster = barrier->cluster;
    uint32_t missing = 0;
    for (const Cta *cta = cluster->ctas; cta < cluster->ctas + cluster->cta_count; cta++)
        for (const Warp *warp = cta->warps; warp < cta->warps + cta->warp_count; warp++)
            missing += warp->live && (!warp->barriers ||
                                      warp->barriers->cluster_arrivals <= barrier->signal.changes);
    return missing;
}

static void describe_cluster(const Signal *signal, Report *report)
{
    report_add(report, "the cluster's barrier lacks %u warps",
               missing_warps((const ClusterBarrier *)signal));
}

static void pass_if_full(ClusterBarrier *barrier)
{
    if (missing_warps(barrier))
        return;
    clock_join(&barrier->passed, &barrier->gathering);
    barrier->signal.changes++;
}

static void run_cluster_arrive(Step *step)
{
    Cluster *cluster = step->cluster;
    WarpBarriers *state = state_of(step->warp);
    if (!cluster->barrier) {
        cluster->barrier = heap_alloc(&cluster->heap, sizeof *cluster->barrier);
        *cluster->barrier = (ClusterBarrier){
            {0, describe_cluster}, cluster, cluster_new_clock(cluster), cluster_new_clock(cluster)};
    }
    if (state->cluster_arrivals++ != state->cluster_waits)
        step_fail(step, FAULT_BARRIER, "the warp arrives again without a barrier.cluster.wait");
    step_release(step, &cluster->barrier->gathering, *(const Ordering *)step->instr->form,
                 SCOPE_CLUSTER);
    step_progress(step);
    pass_if_full(cluster->barrier);
}

static void run_cluster_wait(Step *step)
{
    ClusterBarrier *barrier = step->cluster->barrier;
    WarpBarriers *state = state_of(step->warp);
    if (state->cluster_arrivals == state->cluster_waits)
        step_fail(step, FAULT_BARRIER, "the warp waits without a barrier.cluster.arrive");
    if (barrier->signal.changes < state->cluster_arrivals) {
        step_block(step, &barrier->signal);
        return;
    }
    state->cluster_waits++;
    clock_join(&step->warp->clock, &barrier->passed);
    warp_meet(step->warp, ALL_LANES);
}

static void decode_cluster(Decoder *decoder)
{
    bool waits = decoder->variant;
    Ordering *ordering = decode_form(decoder, sizeof *ordering);
    *ordering = (Ordering){.scope = SCOPE_CLUSTER};
    if (waits)
        decode_flag(decoder, "acquire");
    else
        ordering->release = decode_choice(decoder, "relaxed|release") != 0;
    decode_flag(decoder, "aligned");
    decode_operands(decoder, "");
    decoder->instr->convergence = CONVERGE_WARP;
    decoder->instr->run = waits ? run_cluster_wait : run_cluster_arrive;
}

/* Barriers that wait for every thread no longer wait for a warp that has exited. */
static void note_exit(Cta *cta)
{
    for (int i = 0; cta->barriers && i < BARRIER_COUNT; i++)
        open_if_full(&cta->barriers[i]);
    if (cta->cluster->barrier)
        pass_if_full(cta->cluster->barrier);
}

const Opcode barrier_opcodes[] = {
    {"bar", decode_named, 0, 0},
    {"barrier", decode_named, 0, 0},
    {"barrier.cluster.arrive", decode_cluster, 90, false},
    {"barrier.cluster.wait", decode_cluster, 90, true},
    {0},
};
