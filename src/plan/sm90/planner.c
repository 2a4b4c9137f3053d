#include "src/plan/sm90/planner.h"
#include "src/plan/gemm/cp_async.h"
#include "src/plan/gemm/operands.h"
#include "src/plan/sm90/fit.h"
#include "src/plan/sm90/mlp.h"
#include "src/plan/sm90/proposals.h"

enum { COMFORT = 24, NORM_REGISTERS = 128 };

static Status select_instruction(Planning *p)
{
    const Config *c = p->config;
    Shape mma = c->mma_shape;
    int depth = p->mma->k;
    if (mma.m != WGMMA_ROWS || mma.k != depth)
        return REFUSE(p, FIELD_MMA_SHAPE,
                      "one wgmma on %s is 64xNx%d; try 64x%dx%d, with block_tile_shape for more "
                      "rows",
                      type_name(c->a_type), depth, MIN(ROUND_UP(mma.n, 8), 256), depth);
    if (mma.n % 8 || mma.n > 256)
        return REFUSE(p, FIELD_MMA_SHAPE, "N must be a multiple of 8 up to 256; try %d or %d",
                      MIN(MAX(mma.n / 8 * 8, 8), 248), MIN(mma.n / 8 * 8 + 8, 256));
    p->gemm->mma = mma;
    p->gemm->cta_group = 1;
    p->gemm->promotes = promotes_fp8(p);
    return SM100EMIT_OK;
}

static Status resolve_elastic(Planning *p)
{
    Config *c = p->config;
    Gemm *g = p->gemm;
    settle(p, FIELD_ELASTIC_TILES, false, "every tile has the full width");
    g->schedule.elastic = c->elastic_tiles;
    if (!c->elastic_tiles)
        return SM100EMIT_OK;
    if (p->b.widened)
        return REFUSE(p, FIELD_ELASTIC_TILES, "they are not for weight_only; leave it out");
    if (!g->swapped || c->transpose_a)
        return REFUSE(p, FIELD_ELASTIC_TILES,
                      "only the MMA's N can narrow, so they need swapAB, and A as [M,K]");
    if (g->tile.n != g->mma.n || g->tile.n % ELASTIC_GRAIN)
        return REFUSE(p, FIELD_ELASTIC_TILES,
                      "a tile must be one MMA wide, and that a multiple of %d; try mma_shape = "
                      "64x%dx%d",
                      ELASTIC_GRAIN, MIN(ROUND_UP(g->tile.n, ELASTIC_GRAIN), 256), g->mma.k);
    return SM100EMIT_OK;
}

static Status resolve_widening(Planning *p)
{
    const Config *c = p->config;
    Gemm *g = p->gemm;
    if (!p->b.widened)
        return SM100EMIT_OK;
    if (g->sm90.rows > MOST_WIDENED_BLOCKS * WGMMA_ROWS)
        return REFUSE(p, FIELD_BLOCK_TILE_SHAPE, "a consumer widens at most %d rows",
                      MOST_WIDENED_BLOCKS * WGMMA_ROWS);
    if (g->k_group % g->k_teams)
        return REFUSE(p, FIELD_K_GROUP_SIZE,
                      "two consumers on the same rows each take half of a stage; try 2");
    if (g->k_teams > 1 && c->defer_stores)
        return REFUSE(p, FIELD_DEFER_STORES,
                      "two consumers on the same rows add their sums at once");
    g->widening.chunk = sm90_chunk(g->tile.k, g->sm90.rows);
    return not_applicable(p, FIELD_UNROLL_MMAS, true, "registers cannot be indexed");
}

static Status shape(Planning *p)
{
    Config *c = p->config;
    Gemm *g = p->gemm;
    TRY(select_instruction(p));

    settle(p, FIELD_PING_PONG, false, "consumers share each tile");
    bool pairs_up = c->block_tile_shape.m == AUTO || c->block_tile_shape.m % (2 * WGMMA_ROWS) == 0;
    int unpaired = c->block_tile_shape.m % (3 * WGMMA_ROWS) ? 1 : 3;
    settle(p, FIELD_NUM_CONSUMER, c->ping_pong || pairs_up ? 2 : unpaired,
           "warpgroups that run MMAs");
    if (c->ping_pong && c->num_consumer != 2)
        return REFUSE(p, FIELD_NUM_CONSUMER, "ping_pong is a game for 2");

    /* Widening takes longer than a narrow MMA, so two consumers may share 64 rows. */
    bool in_teams = p->b.widened && !c->ping_pong && c->num_consumer % 2 == 0 &&
                    c->num_consumer * WGMMA_ROWS == 2 * c->block_tile_shape.m;
    g->k_teams = 1 + in_teams;
    int sharing = c->ping_pong ? 1 : c->num_consumer / g->k_teams;
    int depth = allowed_depth(p, c->block_tile_shape.k);
    settle_shape(p, FIELD_BLOCK_TILE_SHAPE, (Shape){sharing * WGMMA_ROWS, g->mma.n, depth},
                 "one MMA for each consumer");
    Shape tile = c->block_tile_shape;
    if (tile.m % (sharing * WGMMA_ROWS) || tile.n % g->mma.n || tile.k != depth)
        return REFUSE(p, FIELD_BLOCK_TILE_SHAPE,
                      "a tile is whole MMAs for %d consumer%s, and %d deep (k_group_size joins "
                      "tiles along K); try %dx%dx%d",
                      sharing, sharing > 1 ? "s" : "", depth,
                      ROUND_UP(tile.m, sharing * WGMMA_ROWS), ROUND_UP(tile.n, g->mma.n), depth);
    g->tile = tile;
    g->warps.epilogue = c->num_consumer / g->k_teams * WARPGROUP_WARPS;
    g->warps.columns = tile.n;
    g->sm90.consumers = c->num_consumer;
    g->sm90.rows = tile.m / sharing;
    g->sm90.ping_pong = c->ping_pong;
    settle(p, FIELD_DEFER_STORES, false, "each tile is stored when it is done");
    g->sm90.defers_stores = c->defer_stores;
    TRY(resolve_widening(p));
    return resolve_elastic(p);
}

static int consumer_needs(const Planning *p)
{
    const Gemm *g = p->gemm;
    return sm90_registers(p, g->swapped, g->sm90.rows, g->tile.n, g->mma.n, g->sm90.defers_stores) +
           (g->sm90.products - 1) * g->mma.n / 2 +
           sm90_widening_registers(p, g->tile.k, g->sm90.rows);
}

static int producer_needs(const Gemm *g)
{
    return stages_scales(g) ? 56 : g->warps.cp_async ? CP_ASYNC_REGISTERS : 40;
}

/* A second product lets the tensor cores run on while the first is added. */
static void count_products(Planning *p)
{
    Gemm *g = p->gemm;
    Sm90 *s = &g->sm90;
    s->parts = g->k_group * (s->rows / WGMMA_ROWS) * (g->tile.n / g->mma.n);
    s->products = 1;
    int spare =
        sm90_register_limit(s->consumers, g->ctas_per_sm, producer_needs(g)) - consumer_needs(p);
    if (g->promotes && !uses_cp_async(g) && !s->rolls_mmas && s->parts > 1 && spare >= g->mma.n / 2)
        s->products = 2;
}

/* Narrow copies are many, so they get a second warpgroup if the registers allow it. */
static int cp_async_warps(const Planning *p)
{
    const Gemm *g = p->gemm;
    int even_share = registers_each(g->warps.producer + 2 * WARPGROUP_WARPS, g->ctas_per_sm);
    bool has_room = consumer_needs(p) + COMFORT <= even_share;
    return narrowest_grain(g) <= 4 && has_room ? 2 * WARPGROUP_WARPS : WARPGROUP_WARPS;
}

/* Where an even share is too little, the producer's warpgroup hands registers to the consumers. */
static Status share_registers(Planning *p)
{
    Gemm *g = p->gemm;
    Sm90 *s = &g->sm90;
    int needed = consumer_needs(p);
    int even_share = registers_each(g->warps.count, g->ctas_per_sm);
    bool would_gain = s->consumers > 1 && sm90_register_limit(s->consumers, g->ctas_per_sm,
                                                              producer_needs(g)) > even_share;
    if (needed + (would_gain ? COMFORT : 0) <= even_share)
        return SM100EMIT_OK;

    bool only_tma = g->warps.count == g->warps.producer + 1;
    g->warps.count = g->warps.producer + WARPGROUP_WARPS;
    g->warps.other_registers = producer_needs(g);
    if (g->warps.cp_async) {
        int wanted = g->warps.other_registers + MAX(cp_async_registers(p, g->warps.cp_async), 16);
        /* A gather that cannot keep its rows' addresses looks them up in every K tile. */
        int comfort = g->operands[token_side(g)].gathered ? 0 : COMFORT;
        while (g->warps.other_registers < MIN(wanted, even_share) &&
               needed + comfort <=
                   sm90_register_limit(s->consumers, g->ctas_per_sm, g->warps.other_registers + 8))
            g->warps.other_registers += 8;
    }
    if (only_tma && needed > sm90_register_limit(s->consumers, g->ctas_per_sm, 40))
        g->warps.other_registers = 24;
    g->warps.epilogue_registers =
        sm90_register_limit(s->consumers, g->ctas_per_sm, g->warps.other_registers);
    int at_entry = registers_each(g->warps.count, g->ctas_per_sm);
    if (needed > g->warps.epilogue_registers ||
        !sm90_mma_fits(g->mma.n, s->consumers, g->ctas_per_sm) ||
        g->warps.other_registers > at_entry)
        return REFUSE(p, FIELD_MMA_SHAPE,
                      "a consumer would need %d registers and can have %d; try a smaller tile%s",
                      needed,
                      needed > g->warps.epilogue_registers ? g->warps.epilogue_registers : at_entry,
                      g->promotes        ? " or MMA, or without block scales fast_accum"
                      : s->defers_stores ? ", or defer_stores = false"
                                         : "");
    return SM100EMIT_OK;
}

/* Faster stores from registers need more of them, above all wide ones that C's edge may cut. */
static void fit_stores(Planning *p)
{
    Gemm *g = p->gemm;
    int *widest = &g->epilogue.widest_store, n = p->config->n;
    int spare =
        g->warps.epilogue_registers ? g->warps.epilogue_registers - consumer_needs(p) : COMFORT;
    if (spare < COMFORT && (n == AUTO || n % 16))
        *widest = MIN(*widest, 1);
    if (spare < ROW_STORE_REGISTERS && *widest == 1)
        *widest = 0;
}

/* Unless each chunk waits for the last, ptxas gives all chunks of a stage registers of their own.
 */
static void overlap_chunks(Planning *p)
{
    enum { NARROWEST = 32 };
    Gemm *g = p->gemm;
    if (!widens(g) || p->config->unroll_stages == true)
        return;
    int chunk = g->widening.chunk, further_chunks = g->k_group / g->k_teams * g->tile.k / chunk - 2;
    int available =
        MAX(g->warps.epilogue_registers, registers_each(g->warps.count, g->ctas_per_sm));
    int needed = consumer_needs(p) + further_chunks * chunk / 4 * g->sm90.rows / WGMMA_ROWS;
    g->sm90.overlaps_chunks = needed + (further_chunks ? COMFORT : 8) <= available &&
                              (!further_chunks || g->tile.n >= NARROWEST);
}

/* L2 would not keep a large tile's residual through a long main loop. */
static void time_residual(Gemm *g)
{
    enum { LARGE_TILE = 128 * 128, LEAD = 12 };
    bool is_read_last =
        g->epilogue.terms.has_elements && !g->sm90.defers_stores && g->split.ways == 1;
    if (!is_read_last || g->tile.m * g->tile.n < LARGE_TILE)
        return;
    g->epilogue.residual_lead = LEAD;
    /* The residual may be the output, and a line that has just been written is slow to read. */
    bool has_registers = g->c.type != TYPE_F32 && g->epilogue.function == EPILOGUE_NONE;
    g->epilogue.fetches_ahead = !g->swapped && has_registers;
}

static Status resolve_unrolling(Planning *p)
{
    Gemm *g = p->gemm;
    g->sm90.rolls_mmas = p->config->unroll_mmas == false;
    for (const Operand *o = g->operands; o < g->operands + SIDES && g->sm90.rolls_mmas; o++)
        if (o->k_major && o->panels > 1)
            return REFUSE(p, FIELD_UNROLL_MMAS, "a loop needs the swizzle to span a K tile's row");
    return SM100EMIT_OK;
}

static Status add_norm_warps(Planning *p)
{
    Gemm *g = p->gemm;
    g->sm90.norm_offset = p->config->norm_offset;
    g->sm90.first_norm_warp = g->warps.count;
    g->warps.count += NORM_WARPS;
    g->pipeline.full_arrivals += NORM_WARPS;
    bool is_held = sm90_norm_holds(p->config, g->swapped, g->tile.n, g->split.ways);
    bool has_registers = MAX(consumer_needs(p) + COMFORT, NORM_REGISTERS) <=
                         registers_each(g->warps.count, g->ctas_per_sm);
    if (!is_held || !has_registers || g->k_group != NORM_K_GROUP || g->schedule.elastic)
        return REFUSE(p, FIELD_NORM_IN_LOADS,
                      "it needs a swapped tile with at most %d values of tokens, k_group_size "
                      "= %d and no split; leave the choices to the planner",
                      NORM_MOST_VALUES, NORM_K_GROUP);
    return SM100EMIT_OK;
}

static Status roles(Planning *p)
{
    Config *c = p->config;
    Gemm *g = p->gemm;
    if (g->sm90.defers_stores && g->split.ways > 1)
        return REFUSE(p, FIELD_DEFER_STORES, "split-K has no stores to defer; leave it out");
    if (g->sm90.ping_pong && g->schedule.kind == ONE_TILE)
        return REFUSE(p, FIELD_PING_PONG, "a CTA that computes one tile has no turns to take");
    if (g->schedule.elastic && (g->split.ways > 1 || g->schedule.kind != PERSISTENT))
        return REFUSE(p, FIELD_ELASTIC_TILES, "they are for persistent CTAs that do not split K");
    if (!g->promotes && c->num_pipeline_stages == g->k_group)
        return REFUSE(p, FIELD_NUM_PIPELINE_STAGES,
                      "MMAs of two stages are in flight at once; try %d", 2 * g->k_group);

    TRY(resolve_unrolling(p));
    count_products(p);
    g->warps.producer = g->sm90.consumers * WARPGROUP_WARPS;
    g->warps.cp_async = uses_cp_async(g) ? cp_async_warps(p) : 0;
    g->warps.count = g->warps.producer + MAX(g->warps.cp_async, 1);
    g->warps.producer_threads = MAX(g->warps.cp_async * WARP, 1);
    g->warps.per_tile = g->sm90.ping_pong ? WARPGROUP_WARPS : g->warps.epilogue;
    g->pipeline.full_arrivals = 1;
    if (stages_scales(g) && !g->warps.cp_async) {
        g->sm90.scale_warp = g->warps.count++;
        g->pipeline.full_arrivals += WARP;
    }
    if (promotion_scales(g))
        plan_block_scales(g);
    if (c->norm_in_loads == true)
        TRY(add_norm_warps(p));
    g->pipeline.has_tile_info = g->schedule.kind == PERSISTENT && g->pipeline.tma_bytes;
    g->pipeline.empty_arrivals = g->pipeline.sharer_arrivals = g->warps.per_tile * g->k_teams;
    if (g->k_teams > 1)
        g->sm90.handover = reserve_shared(g, g->tile.m * g->tile.n * (int)sizeof(float), 16);
    TRY(share_registers(p));
    fit_stores(p);
    overlap_chunks(p);
    time_residual(g);
    if (!g->warps.cp_async)
        return SM100EMIT_OK;
    int registers = g->warps.other_registers ? g->warps.other_registers
                                             : registers_each(g->warps.count, g->ctas_per_sm);
    return plan_cp_async(p, g->warps.cp_async, registers - producer_needs(g));
}

/* A pipeline of narrow weights that holds all of a short K leaves room for the next kernel. */
static int pipeline_depth(const Planning *p)
{
    enum { DEEPEST = 16 };
    const Config *c = p->config;
    const Gemm *g = p->gemm;
    int64_t tiles = (int64_t)CEIL_DIV(size_or_large(c->n), g->tile.m) *
                    CEIL_DIV(size_or_large(c->m), g->tile.n);
    bool one_wave = g->schedule.kind == ONE_TILE ||
                    (tiles <= p->options.device->sm_count && c->kind == KIND_GEMM);
    int own = CEIL_DIV(size_or_large(c->k), g->tile.k * g->split.ways);
    int for_sums =
        g->split.reuses_stages ? CEIL_DIV(g->split.buffer_bytes, g->pipeline.tile_bytes) : 0;
    return widens(g) ? ROUND_UP(MAX(one_wave ? MIN(own, DEEPEST) : DEEPEST, for_sums), g->k_group)
                     : MAX_SIZE;
}

static int subtile_width(const Planning *p)
{
    const Gemm *g = p->gemm;
    if (g->split.ways == 1)
        return 64;
    /* Narrow units give every warp of every CTA some to sum. */
    int share = g->tile.m / FRAGMENT_ROWS * g->tile.n / (g->split.ways * g->warps.epilogue);
    return share >= 32 ? 32 : share >= 16 || (g->epilogue.pair_distance && !g->swapped) ? 16 : 8;
}

const FamilyPlanner sm90_planner = {
    .propose = sm90_propose,
    .explore = sm90_explore,
    .shape = shape,
    .roles = roles,
    .pipeline_depth = pipeline_depth,
    .subtile_width = subtile_width,
    .store_warps = WARPGROUP_WARPS,
    .has_edge_maps = true,
    .norm_obstacle = sm90_norm_obstacle,
    .advise_mlp = sm90_advise_mlp,
};
