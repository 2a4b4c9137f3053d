/* The scheduler: which clusters are resident, and which warp or task goes next. */
#include "src/sim/core/overlap.h"
#include "src/sim/core/run.h"

enum {
    SHARED_PER_SM = 233472,
    THREADS_PER_SM = 2048,
    LONGEST_SLICE_LOG = 9, /* instructions that a warp runs in a row */
    LONGEST_TURN_LOG = 6,  /* rounds that a cluster runs in a row */
    /* With nothing changing, so many instructions or so many wakings of spin loops are a hang. */
    MAX_IDLE_STEPS = 1 << 22,
    MAX_IDLE_WAKINGS = 200,
};

/* SplitMix64. */
uint32_t machine_random(Machine *machine, uint32_t bound)
{
    uint64_t x = machine->random += 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return (uint32_t)(((x ^ x >> 31) >> 32) * bound >> 32);
}

uint32_t machine_resident_clusters(const Launch *launch)
{
    /* Registers are unknown here, so count on no more CTAs to an SM than the entry asks for. */
    uint64_t ctas = launch->entry->min_ctas_per_sm;
    uint64_t shared =
        (uint64_t)SHARED_BASE + launch->entry->static_shared_bytes + launch->dynamic_shared_bytes;
    while (ctas * shared > SHARED_PER_SM || ctas * dim3_volume(launch->block) > THREADS_PER_SM)
        ctas--;
    uint64_t clusters = (ctas ? ctas : 1) * launch->options.sm_count / dim3_volume(launch->cluster);
    return clusters ? (uint32_t)clusters : 1;
}

bool machine_cancel_cluster(Machine *machine, Dim3 *first_cta)
{
    if (machine->next_cluster == machine->cluster_count)
        return false;
    Dim3 id = machine_cluster_id(machine, machine->next_cluster++);
    Dim3 size = machine->launch->cluster;
    *first_cta = (Dim3){id.x * size.x, id.y * size.y, id.z * size.z};
    return true;
}

/* Gives some of a CTA's warps a slice each, but at least one if any can run. */
static bool run_warps(Cta *cta, bool wake_pollers)
{
    Machine *machine = cta->cluster->machine;
    uint32_t first = machine_random(machine, cta->warp_count);
    uint32_t skipped = wake_pollers ? 0 : machine_random(machine, UINT32_MAX);
    bool ran = false;
    for (uint32_t i = 0; i < cta->warp_count; i++) {
        uint32_t index = (first + i) % cta->warp_count;
        if (cta->held >> index & 1 || (ran && skipped >> index & 1))
            continue;
        uint32_t slice = 4U << machine_random(machine, LONGEST_SLICE_LOG - 1);
        ran |= warp_run(&cta->warps[index], slice, wake_pollers);
    }
    return ran;
}

/* Returns whether anything happened. */
static bool run_round(Cluster *cluster, bool wake_pollers)
{
    enum { SPIN_STEPS = 1 << 12 };
    Machine *machine = cluster->machine;
    uint32_t first = machine_random(machine, cluster->cta_count);
    bool ran = false;
    for (uint32_t i = 0; i < cluster->cta_count; i++)
        ran |= run_warps(&cluster->ctas[(first + i) % cluster->cta_count], wake_pollers);

    cluster->round++;
    bool starved = !ran || machine->idle_steps > SPIN_STEPS;
    if (starved && cluster->task_count) {
        cluster_complete_task(cluster, machine_random(machine, cluster->task_count));
        return true;
    }
    for (uint32_t i = 0; i < cluster->task_count;)
        if (cluster->tasks[i]->due < cluster->round)
            cluster_complete_task(cluster, i);
        else
            i++;
    return ran;
}

/* Holds back one warp in eight, so that the others run as far ahead as the barriers let them. */
static void hold_warps(Cluster *cluster, bool hold)
{
    for (Cta *cta = cluster->ctas; cta < cluster->ctas + cluster->cta_count; cta++) {
        cta->held = hold ? UINT32_MAX : 0;
        for (int i = 0; hold && i < 3; i++)
            cta->held &= machine_random(cluster->machine, UINT32_MAX);
    }
}

/* Runs whichever cluster has this place for a while. Returns whether anything happened. */
static bool run_turn(Cluster *cluster, bool wake_pollers)
{
    Machine *machine = cluster->machine;
    if (!cluster->ctas) {
        if (machine->next_cluster == machine->cluster_count)
            return false;
        cluster_start(cluster, machine->next_cluster++);
        machine->resident_count++;
    }
    if (!run_round(cluster, wake_pollers))
        return false;
    uint32_t rounds = 8U << machine_random(machine, LONGEST_TURN_LOG);
    hold_warps(cluster, machine_random(machine, 2));
    while (rounds > 0 && run_round(cluster, false))
        rounds--;
    hold_warps(cluster, false);
    if (!cluster->live_ctas && !cluster->task_count) {
        cluster_retire(cluster);
        machine->resident_count--;
    }
    return true;
}

static bool run_all(Machine *machine, bool wake_pollers)
{
    uint32_t first = machine_random(machine, machine->place_count);
    bool ran = false;
    for (uint32_t i = 0; i < machine->place_count; i++)
        ran |= run_turn(&machine->clusters[(first + i) % machine->place_count], wake_pollers);
    return ran;
}

static void schedule(Machine *machine)
{
    uint32_t wakings = 0;
    while (machine->resident_count || machine->next_cluster < machine->cluster_count) {
        uint64_t idle_before = machine->idle_steps;
        bool stuck = false;
        if (!run_all(machine, false))
            stuck = !run_all(machine, true) || ++wakings > MAX_IDLE_WAKINGS;
        if (machine->idle_steps <= idle_before)
            wakings = 0;
        if (stuck || machine->idle_steps > MAX_IDLE_STEPS)
            machine_report_deadlock(machine);
    }
}

static void describe_memory(const Signal *signal, Report *report)
{
    (void)signal;
    report_add(report, "spins on a value that no thread will change");
}

static void try_launch(Machine *machine)
{
    if (setjmp(machine->escape.jump))
        return;
    const Launch *launch = machine->launch;
    machine->cluster_count = dim3_volume(launch->grid) / dim3_volume(launch->cluster);
    machine->footprints = heap_alloc(&machine->heap, launch->allocation_count * sizeof(Footprint));
    uint32_t places = machine_resident_clusters(launch);
    machine->clusters = heap_alloc(&machine->heap, places * sizeof(Cluster));
    machine->place_count = places;
    for (uint32_t place = 0; place < places; place++)
        machine->clusters[place] =
            (Cluster){.machine = machine, .heap.escape = &machine->escape, .place = place};
    schedule(machine);
    if (launch->overlap)
        overlap_record(machine);
}

Fault machine_run(const Launch *launch, Report *report)
{
    Machine machine = {
        .launch = launch,
        .program = launch->entry->program,
        .lenient = launch->options.lenient,
        .escape.report = report,
        .heap.escape = &machine.escape,
        .random = launch->options.seed,
        .pace = (Pace)(launch->options.seed % PACE_COUNT),
        .memory_changed.describe = describe_memory,
    };
    report_begin(report, FAULT_NONE, 0);
    try_launch(&machine);
    if (report->fault && launch->overlap)
        machine_forget_overlap(launch->overlap);
    for (uint32_t place = 0; place < machine.place_count; place++)
        heap_clear(&machine.clusters[place].heap);
    heap_clear(&machine.heap);
    return report->fault;
}
