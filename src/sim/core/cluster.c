/* The start and the end of clusters, CTAs and warps. */
#include "src/sim/core/memory.h"
#include "src/sim/core/run.h"

static Dim3 cluster_grid(const Launch *launch)
{
    Dim3 grid = launch->grid;
    return (Dim3){grid.x / launch->cluster.x, grid.y / launch->cluster.y,
                  grid.z / launch->cluster.z};
}

Dim3 machine_cluster_id(const Machine *machine, uint64_t number)
{
    return dim3_point(cluster_grid(machine->launch), number);
}

static uint32_t on_axis(Dim3 point, uint32_t axis)
{
    return (uint32_t[]){point.x, point.y, point.z}[axis];
}

static uint32_t preset_value(const Warp *warp, Preset preset, uint32_t lane)
{
    const Cta *cta = warp->cta;
    const Cluster *cluster = cta->cluster;
    const Launch *launch = cluster->machine->launch;
    Lanes own = 1U << lane;
    switch (preset.special) {
    case SPECIAL_TID:
        return on_axis(dim3_point(launch->block, warp->index * WARP_SIZE + lane), preset.detail);
    case SPECIAL_NTID:
        return on_axis(launch->block, preset.detail);
    case SPECIAL_CTAID:
        return on_axis(cta->id, preset.detail);
    case SPECIAL_NCTAID:
        return on_axis(launch->grid, preset.detail);
    case SPECIAL_CLUSTERID:
        return on_axis(cluster->id, preset.detail);
    case SPECIAL_NCLUSTERID:
        return on_axis(cluster_grid(launch), preset.detail);
    case SPECIAL_CLUSTER_CTAID:
        return on_axis(dim3_point(launch->cluster, cta->rank), preset.detail);
    case SPECIAL_CLUSTER_NCTAID:
        return on_axis(launch->cluster, preset.detail);
    case SPECIAL_CLUSTER_CTARANK:
        return cta->rank;
    case SPECIAL_CLUSTER_NCTARANK:
        return cluster->cta_count;
    case SPECIAL_IS_EXPLICIT_CLUSTER:
        return cluster->cta_count > 1 || launch->entry->explicit_cluster;
    case SPECIAL_LANEID:
        return lane;
    case SPECIAL_WARPID:
        return warp->index;
    case SPECIAL_LANEMASK_EQ:
        return own;
    case SPECIAL_LANEMASK_LT:
        return own - 1;
    case SPECIAL_LANEMASK_LE:
        return own | (own - 1);
    case SPECIAL_LANEMASK_GT:
        return ~(own | (own - 1));
    case SPECIAL_LANEMASK_GE:
        return ~(own - 1);
    case SPECIAL_SMID:
        return (cluster->place * cluster->cta_count + cta->rank) % launch->options.sm_count;
    case SPECIAL_NSMID:
        return launch->options.sm_count;
    case SPECIAL_DYNAMIC_SMEM_SIZE:
        return launch->dynamic_shared_bytes;
    case SPECIAL_STATIC_SHARED:
        return cta->rank << RANK_SHIFT | preset.detail;
    default:
        return cta->rank << RANK_SHIFT | cluster->machine->program->dynamic_shared_start;
    }
}

static void *poisoned(Heap *heap, size_t bytes)
{
    return memset(heap_resize(heap, NULL, bytes), POISON, bytes);
}

static void start_registers(Warp *warp)
{
    Cluster *cluster = warp->cta->cluster;
    const Program *program = cluster->machine->program;
    warp->local = poisoned(&cluster->heap, (size_t)program->local_bytes * WARP_SIZE);
    warp->registers = heap_resize(&cluster->heap, NULL, program->slot_count * sizeof(Row));
    for (uint32_t slot = 0; slot < program->slot_count; slot++)
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
            warp->registers[slot][lane] = REGISTER_POISON;
    for (uint32_t i = 0; i < program->preset_count; i++)
        for (uint32_t lane = 0; lane < WARP_SIZE; lane++)
            warp->registers[program->presets[i].slot][lane] =
                preset_value(warp, program->presets[i], lane);
}

static void start_warp(Cta *cta, uint32_t index)
{
    Cluster *cluster = cta->cluster;
    uint64_t threads = dim3_volume(cluster->machine->launch->block) - (uint64_t)index * WARP_SIZE;
    Warp *warp = &cta->warps[index];
    warp->cta = cta;
    warp->index = index;
    warp->live = threads < WARP_SIZE ? (1U << threads) - 1 : ALL_LANES;
    warp->strands[warp->strand_count++].lanes = warp->live;
    warp->agent = cluster_new_agent(cluster);
    warp->last_wait = (Stamp){cluster->number, cluster_new_agent(cluster), 0};
    warp->clock = cluster_new_clock(cluster);
    for (Scope scope = 0; scope < SCOPE_COUNT; scope++)
        warp->fenced[scope] = warp->observed[scope] = cluster_new_clock(cluster);
    warp_meet(warp, ALL_LANES);
    start_registers(warp);
}

static void start_cta(Cluster *cluster, uint32_t rank)
{
    const Launch *launch = cluster->machine->launch;
    Dim3 size = launch->cluster;
    Dim3 within = dim3_point(size, rank);
    Cta *cta = &cluster->ctas[rank];
    cta->cluster = cluster;
    cta->rank = rank;
    cta->id = (Dim3){cluster->id.x * size.x + within.x, cluster->id.y * size.y + within.y,
                     cluster->id.z * size.z + within.z};
    cta->number = cta->id.x + launch->grid.x * (cta->id.y + launch->grid.y * cta->id.z);

    cta->shared_end = SHARED_BASE + launch->entry->static_shared_bytes;
    if (launch->dynamic_shared_bytes)
        cta->shared_end =
            cluster->machine->program->dynamic_shared_start + launch->dynamic_shared_bytes;
    cta->shared = poisoned(&cluster->heap, cta->shared_end);
    cta->cells = shadow_new_chunks(&cluster->heap, cta->shared_end);

    cta->warp_count = (uint32_t)(dim3_volume(launch->block) + WARP_SIZE - 1) / WARP_SIZE;
    cta->live_warps = cta->warp_count;
    cta->warps = heap_alloc(&cluster->heap, cta->warp_count * sizeof(Warp));
    for (uint32_t index = 0; index < cta->warp_count; index++)
        start_warp(cta, index);
}

void cluster_start(Cluster *cluster, uint64_t number)
{
    cluster->number = (uint32_t)number;
    cluster->id = machine_cluster_id(cluster->machine, number);
    cluster->agent_count = PREVIOUS_GRID + 1;
    cluster->cta_count = (uint32_t)dim3_volume(cluster->machine->launch->cluster);
    cluster->live_ctas = cluster->cta_count;
    cluster->ctas = heap_alloc(&cluster->heap, cluster->cta_count * sizeof(Cta));
    for (uint32_t rank = 0; rank < cluster->cta_count; rank++)
        start_cta(cluster, rank);
}

void cluster_retire(Cluster *cluster)
{
    for (Cta *cta = cluster->ctas; cta < cluster->ctas + cluster->cta_count; cta++)
        shadow_forget_bytes(cluster->machine, cta->cells, 0, cta->shared_end);
    heap_clear(&cluster->heap);
    *cluster =
        (Cluster){.machine = cluster->machine, .heap = cluster->heap, .place = cluster->place};
}

/* In this run the visits came in time. In every run they do only if some warp waited for them. */
static void check_visits(Machine *machine, const Cta *cta)
{
    for (const Event *visit = cta->visits; visit != cta->visits + cta->visit_count; visit++) {
        bool awaited = visit->stamp.time == 0;
        for (uint32_t i = 0; i < cta->warp_count && !awaited; i++)
            awaited = clock_knows(&cta->warps[i].clock, visit->stamp, KNOWN_DONE);
        if (!awaited)
            machine_fail(machine, &visit->origin, FAULT_ADDRESS,
                         "it reaches the shared memory of rank %u, a CTA that may have exited: "
                         "none of its threads waits for this",
                         cta->rank);
    }
}

void cluster_exit_warp(const Step *step)
{
    Cta *cta = step->cta;
    cta->live_warps--;
    if (step->cluster->on_warp_exit)
        step->cluster->on_warp_exit(cta);
    if (cta->live_warps)
        return;
    step->cluster->live_ctas--;
    step->machine->holds_dependents |= cta->waited && !cta->triggered_early;
    if (cta->visits && !step->machine->lenient)
        check_visits(step->machine, cta);
    if (cta->on_exit)
        cta->on_exit(cta);
}
