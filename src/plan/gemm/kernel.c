#include "src/plan/gemm/kernel.h"
#include "src/plan/builder/keys.h"
#include "src/plan/gemm/epilogue.h"
#include "src/plan/gemm/operands.h"
#include "src/plan/gemm/repack.h"
#include "src/plan/gemm/weight_only.h"

enum { MOST_TILES = 64 }; /* in a pipeline */

static const char *const by_default = "the default beside a named mma_shape";

static Status resolve_cluster(Planning *p)
{
    Config *c = p->config;
    Gemm *g = p->gemm;
    bool has_clusters = p->target->largest_cluster > 1;
    bool usual = c->cluster_shape.m == 2 && c->cluster_shape.n == 1 && c->cluster_shape.k == 1;
    if (!has_clusters && usual)
        c->cluster_shape.m = AUTO;
    settle_shape(p, FIELD_CLUSTER_SHAPE, (Shape){has_clusters && c->max_sms != 1 ? 2 : 1, 1, 1},
                 by_default);
    settle(p, FIELD_NUM_SPLIT_K, c->cluster_shape.k, by_default);

    Shape cluster = c->cluster_shape;
    int area = cluster.m * cluster.n, most = p->target->largest_cluster;
    if (area * cluster.k > most)
        return REFUSE(p, FIELD_CLUSTER_SHAPE, "%s allows at most %d CTA%s in a cluster; try %s",
                      config_word(FIELD_TARGET, c->target), most, most > 1 ? "s" : "",
                      has_clusters ? "2x1x1" : "1x1x1");
    if (cluster.m % g->cta_group)
        return REFUSE(p, FIELD_CLUSTER_SHAPE,
                      "the first side must be even when cta_group is 2; try %dx%dx1, or "
                      "cta_group = 1",
                      cluster.m + 1, cluster.n);
    if (cluster.k != 1 && cluster.k != c->num_split_k)
        return REFUSE(p, FIELD_CLUSTER_SHAPE, "the last side must be 1, or num_split_k (%d)",
                      c->num_split_k);
    if (c->max_sms != AUTO && c->max_sms < area)
        return REFUSE(p, FIELD_MAX_SMS, "one cluster alone needs %d SMs", area);

    g->split.ways = c->num_split_k;
    bool fits = has_clusters && may_split_in_cluster(c) && c->num_clc_pipeline_stages <= 0 &&
                area * g->split.ways <= MAX_CLUSTER_SIZE;
    if (c->split_in_cluster == true && !fits)
        return REFUSE(p, FIELD_SPLIT_IN_CLUSTER,
                      "these slices do not fit in a cluster; leave it out");
    fits &= c->split_in_cluster != false;
    g->split.reduction = g->split.ways == 1 ? UNSPLIT : fits ? IN_CLUSTER : IN_WORKSPACE;
    g->cluster = (Shape){cluster.m, cluster.n, fits ? g->split.ways : 1};
    return SM100EMIT_OK;
}

static Status resolve_schedule(Planning *p)
{
    Config *c = p->config;
    Gemm *g = p->gemm;
    settle(p, FIELD_RASTER_ORDER, RASTER_ALONG_M, by_default);
    settle(p, FIELD_BLOCK_SWIZZLE_SIZE, 0, by_default);
    g->schedule.raster = c->raster_order;
    g->schedule.band = c->block_swizzle_size;
    g->schedule.slice_stages = p->slice_tiles;
    g->schedule.groups = c->kind == KIND_GROUPED ? c->num_experts : 0;
    g->schedule.offset_type = c->index_type;
    g->schedule.clears_tail = g->schedule.groups && !p->role;
    bool strides = c->max_sms != AUTO || c->num_clc_pipeline_stages == AUTO;
    g->schedule.kind = strides && g->split.reduction != IN_CLUSTER ? PERSISTENT
                       : c->num_clc_pipeline_stages > 0            ? LAUNCH_CONTROL
                                                                   : ONE_TILE;
    return SM100EMIT_OK;
}

static Status resolve_pdl(Planning *p)
{
    Config *c = p->config;
    Gemm *g = p->gemm;
    TRY(require_pdl(p));
    settle(p, FIELD_PDL_LEVEL, PDL_OFF, by_default);
    g->pdl.level = c->pdl_level;

    /* Which expert's weights a tile needs is seldom known before the wait. */
    bool waits = c->pdl_level == PDL_AT_END || c->pdl_level == PDL_AT_BEGINNING;
    g->pdl.early_offsets = waits && p->offsets_ready;
    bool knows_weights = !g->schedule.groups || p->offsets_ready;
    if (waits && knows_weights && g->operands[weight_side(g)].loader == LOADER_TMA) {
        settle(p, FIELD_NUM_PREFETCH_TILES, 0, by_default);
        g->pdl.prefetch_tiles = c->num_prefetch_tiles;
        if (c->weights_constant && c->repack_b != true)
            g->pdl.early_stages =
                c->num_early_tiles == AUTO ? MOST_TILES : CEIL_DIV(c->num_early_tiles, g->k_group);
    } else {
        TRY(not_applicable(p, FIELD_NUM_PREFETCH_TILES, 0,
                           "only dense, aligned weights are prefetched, and only in a launch that "
                           "waits (pdl_level 1 or 2)"));
    }

    if (!g->pdl.early_stages)
        TRY(not_applicable(p, FIELD_NUM_EARLY_TILES, AUTO,
                           "it needs weights_constant, and a launch that could prefetch them"));
    if (!g->pdl.prefetch_tiles)
        return not_applicable(p, FIELD_KEEP_PREFETCHING, false, "it needs num_prefetch_tiles");
    settle(p, FIELD_KEEP_PREFETCHING, false, by_default);
    g->pdl.keeps_prefetching = c->keep_prefetching;
    return SM100EMIT_OK;
}

static int shared_budget(const Planning *p)
{
    enum { DRIVERS_SHARE = 1024 }; /* of each CTA */
    return (p->target->shared_bytes + DRIVERS_SHARE) / p->gemm->ctas_per_sm - DRIVERS_SHARE;
}

/* Small partial sums get a buffer of their own, and so can leave while peers still compute. */
static void place_partial_sums(Gemm *g)
{
    enum { SMALL = 16 * 1024 };
    SplitK *split = &g->split;
    split->buffer_bytes = ROUND_UP(split_units(g), split->ways) * split_unit_bytes(g);
    split->reuses_stages = split->buffer_bytes > SMALL;
    if (!split->reuses_stages)
        split->buffer = reserve_shared(g, split->buffer_bytes, 16);
    split->landed = reserve_shared(g, BARRIER_BYTES, BARRIER_BYTES);
    split->vacant = reserve_shared(g, BARRIER_BYTES, BARRIER_BYTES);
}

/* In a dense GEMM all elastic tiles are about as wide, so narrow ones make room for more. */
static void stretch_pipeline(Gemm *g, int left_bytes, int bytes_a_stage, bool takes_all)
{
    enum { MOST_STAGES = 10, PATTERN_BYTES = 1024 };
    PipelinePlan *pipeline = &g->pipeline;
    const Operand *tokens = &g->operands[token_side(g)];
    pipeline->most_stages = pipeline->stages;
    if (!tokens->elastic || g->schedule.groups || g->k_group > 1 || pipeline->scale_bytes ||
        pipeline->unrolled || tokens->panels > 1)
        return;
    int more = MIN(MAX(MOST_STAGES - pipeline->stages, 0), left_bytes / bytes_a_stage);
    pipeline->most_stages += more;
    if (more && takes_all)
        pipeline->spare_bytes = (left_bytes - more * bytes_a_stage) / PATTERN_BYTES * PATTERN_BYTES;
}

static Status resolve_pipeline(Planning *p)
{
    enum { SCALE_ALIGNMENT = 128 };
    Config *c = p->config;
    Gemm *g = p->gemm;
    PipelinePlan *pipeline = &g->pipeline;
    int group = g->k_group;
    if (pipeline->scale_bytes)
        reserve_shared(g, 0, SCALE_ALIGNMENT);
    int info_bytes = pipeline->has_tile_info ? TILE_INFO_BYTES : 0;
    int room = shared_budget(p) - ROUND_UP(g->reserved_bytes, TILE_INFO_BYTES);
    int stage =
        group * (pipeline->tile_bytes + pipeline->scale_bytes) + 2 * BARRIER_BYTES + info_bytes;
    int fit = MIN(room / stage, MOST_TILES / group) * group;
    if (fit < 2 * group && (c->num_pipeline_stages == AUTO || fit < group))
        return REFUSE(p, group > 1 ? FIELD_K_GROUP_SIZE : FIELD_MMA_SHAPE,
                      "two stages of %d bytes do not fit in the %d that are left of shared memory; "
                      "try a smaller tile or k_group_size",
                      stage, MAX(room, 0));

    int wanted = p->family->pipeline_depth ? MAX(p->family->pipeline_depth(p), 2 * group) : fit;
    settle(p, FIELD_NUM_PIPELINE_STAGES, MIN(fit, wanted / group * group),
           "what shared memory has room for");
    if (c->num_pipeline_stages > fit)
        return REFUSE(p, FIELD_NUM_PIPELINE_STAGES,
                      "at %d bytes each, shared memory has room for %d; try that",
                      pipeline->tile_bytes, fit);
    if (c->num_pipeline_stages % group)
        return REFUSE(p, FIELD_NUM_PIPELINE_STAGES, "k_group_size (%d) must divide it; try %d",
                      group, MIN(ROUND_UP(c->num_pipeline_stages, group), fit));
    pipeline->stages = c->num_pipeline_stages / group;
    g->pdl.early_stages = MIN(g->pdl.early_stages, pipeline->stages);
    if (g->split.reuses_stages && pipeline_bytes(g) < g->split.buffer_bytes)
        return REFUSE(p, FIELD_NUM_SPLIT_K,
                      "the partial sums (%d bytes) do not fit in the stages (%d); try more stages "
                      "or a smaller tile",
                      g->split.buffer_bytes, pipeline_bytes(g));

    settle(p, FIELD_UNROLL_STAGES, false, "a rolled pipeline compiles sooner");
    pipeline->unrolled = c->unroll_stages;
    stretch_pipeline(g, room - pipeline->stages * stage, 2 * BARRIER_BYTES + info_bytes,
                     c->num_pipeline_stages == fit);

    pipeline->scales = reserve_shared(g, c->num_pipeline_stages * pipeline->scale_bytes, 1);
    pipeline->tile_info = reserve_shared(g, pipeline->most_stages * info_bytes, TILE_INFO_BYTES);
    pipeline->full = reserve_shared(g, pipeline->most_stages * BARRIER_BYTES, BARRIER_BYTES);
    pipeline->empty = reserve_shared(g, pipeline->most_stages * BARRIER_BYTES, BARRIER_BYTES);
    return SM100EMIT_OK;
}

Status resolve_kernel(Planning *p)
{
    Config *c = p->config;
    Gemm *g = p->gemm;
    settle(p, FIELD_SWAP_AB, p->b.widened, by_default);
    settle(p, FIELD_K_GROUP_SIZE, 1, by_default);
    settle(p, FIELD_CTAS_PER_SM, 1, by_default);
    *g = (Gemm){
        .op = p->mma,
        .swapped = c->swap_ab,
        .c.type = c->c_type,
        .epilogue.terms = p->terms,
        .ctas_per_sm = c->ctas_per_sm,
        .k_group = c->k_group_size,
        .k_teams = 1,
    };

    TRY(refuse_other_families_keys(p));
    if (!target_has(p, HAS_CLC) && c->num_clc_pipeline_stages != 0)
        TRY(not_applicable(p, FIELD_NUM_CLC_PIPELINE_STAGES, 2, "it needs sm_100a"));
    TRY(resolve_repacks(p));
    TRY(p->family->shape(p));
    g->warps.per_tile = g->warps.epilogue;
    TRY(resolve_cluster(p));
    TRY(resolve_schedule(p));
    TRY(resolve_operands(p));
    plan_widening(p);
    TRY(resolve_epilogue(p));
    TRY(resolve_pdl(p));
    if (g->split.reduction == IN_CLUSTER)
        place_partial_sums(g);
    if (g->schedule.groups)
        g->schedule.group_table = reserve_shared(g, (g->schedule.groups + 1) * 8, 8);
    TRY(p->family->roles(p));
    return resolve_pipeline(p);
}
