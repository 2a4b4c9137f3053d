#include "emit/gemm/prologue.h"
#include "emit/epilogue/split_k.h"
#include "emit/load/tma.h"
#include "emit/scheduler/groups.h"
#include "emit/scheduler/scheduler.h"

Kernel kernel_open(Emit *e, const Entry *entry, const Gemm *g)
{
    Shape cluster = entry->launch->cluster;
    section(e, "Where this thread stands");
    LET(e, thread, special(e, "%tid.x"));
    comment(e, "The shuffle shows the assembler that a warp's threads agree on its number.");
    LET(e, warp, uniform(e, quot(thread, WARP)));
    LET(e, lane, rem(thread, WARP));
    LET(e, smem, special(e, "dynamic_shared"));
    LET(e, cta_x, rem(special(e, "%ctaid.x"), cluster.m));
    LET(e, cta_y, cluster.n > 1 ? special(e, "%ctaid.y") : V(0));
    LET(e, cta_z, cluster.k > 1 ? special(e, "%ctaid.z") : V(0));

    Kernel k = {
        .g = g,
        .entry = entry,
        .pdl = g->pdl.level,
        .smem = smem,
        .reserved = add(smem, entry->launch->shared_bytes - g->reserved_bytes),
        .thread = thread,
        .warp = warp,
        .lane = lane,
        .place = {cta_x, cta_y},
        .slice = cta_z,
        .m = param(e, entry, "M"),
        .n = param(e, entry, "N"),
        .depth = param(e, entry, "K"),
        .stages = V(g->pipeline.stages),
        .stage_bytes = V(stage_bytes(g)),
    };
    k.rank = ptx_let(e, "rank", rank_at(&k, cta_x, cta_y));
    if (!g->schedule.groups)
        count_dense_tiles(e, &k);
    return k;
}

bool set_up_begin(Emit *e, const Kernel *k)
{
    const Gemm *g = k->g;
    const Launch *launch = k->entry->launch;
    section(e,
            "Set-up: a stage is full when its loads have landed, and empty when all have read it");
    IF(e, launch->map_count ? eq(k->warp, g->warps.producer) : V(false))
        WHEN(e, elected(e))
            for (int i = 0; i < launch->param_count; i++)
                if (launch->params[i].type == PARAM_TENSOR_MAP)
                    op(e, "prefetch.tensormap [$];", k->entry->values[i]);

    ptx_open_if(e, eq(k->warp, 0));
    ptx_open_if(e, elected(e));
    init_barriers(e, k, g->pipeline.full, g->pipeline.most_stages, V(g->pipeline.full_arrivals));
    LET(e, readers, arrivals_when_empty(k));
    init_barriers(e, k, g->pipeline.empty, g->pipeline.most_stages, readers);
    if (g->split.reduction == IN_CLUSTER)
        split_set_up(e, k);
    return true;
}

/* Loads that reach into other CTAs cannot start until those have made their barriers. */
static bool joins_at_once(const Gemm *g)
{
    return is_multicast(g) || g->pipeline.released_by_commit;
}

bool set_up_end(Emit *e, Kernel *k)
{
    const Gemm *g = k->g;
    op(e, "fence.mbarrier_init.release.cluster;");
    ptx_close(e);
    ptx_close(e);
    if (g->schedule.groups)
        groups_set_up(e, k);
    else
        sync_cta(e);
    if (cluster_size(g) > 1) {
        op(e, "barrier.cluster.arrive.relaxed;");
        if (joins_at_once(g))
            op(e, "barrier.cluster.wait;");
    }
    return false;
}

void join_cluster(Emit *e, const Kernel *k)
{
    if (cluster_size(k->g) > 1 && !joins_at_once(k->g))
        op(e, "barrier.cluster.wait;");
}
