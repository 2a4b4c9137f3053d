#include "src/plan/sm90/proposals.h"
#include "src/plan/sm90/cost.h"
#include "src/plan/sm90/fit.h"
#include "src/plan/sm90/search.h"

static void set_tiling(Config *c, const Workload *w, const Tiling *t)
{
    int depth = depth_of(w, t);
    c->swap_ab = t->swapped;
    c->mma_shape = (Shape){WGMMA_ROWS, mma_width(w, t), w->p->mma->k};
    if (c->block_tile_shape.m == AUTO)
        c->block_tile_shape = (Shape){t->tile[ROWS], t->tile[COLUMNS], depth};
    if (c->cluster_shape.m == AUTO)
        c->cluster_shape = (Shape){t->cluster[ROWS], t->cluster[COLUMNS], 1};
    c->num_consumer = t->consumers;
    c->ping_pong = t->ping_pong;
    c->defer_stores = t->defers;
    c->elastic_tiles = t->elastic;
    c->num_split_k = t->split;
    if (t->is_half)
        c->ctas_per_sm = 2;
    if (t->in_workspace && t->cluster[ROWS] * t->cluster[COLUMNS] * t->split <= MAX_CLUSTER_SIZE)
        c->split_in_cluster = false;
    /* The loop costs nothing where another warpgroup's MMAs, or a second block's, fill its gaps. */
    bool is_whole = c->a_swizzle == AUTO && c->b_swizzle == AUTO;
    if (t->consumers > 1 && !w->promotes && !w->widens && is_whole && accumulators_of(t) > 64)
        prefer(&c->unroll_mmas, false);
}

/* A pipeline that holds all of a short K leaves room for the next kernel to start beside it. */
static void set_pipeline(Config *c, const Workload *w, const Tiling *t, bool one_wave)
{
    enum { ROOM = 200 * 1024, EARLY_PIPELINE = 20 };
    int k_tiles = CEIL_DIV(w->k_tiles, t->split);
    if (!has_small_tiles(t) || c->num_pipeline_stages != AUTO || c->ctas_per_sm > 1)
        return;
    /* Copies through registers keep only one stage in flight. */
    if (w->copies_weights && w->weight_alignment < 4 && k_tiles >= 8)
        prefer(&c->k_group_size, 4);
    prefer(&c->k_group_size, k_tiles % 2 && k_tiles < 8 ? 1 : 2);
    int group = c->k_group_size, fit = ROOM / K_TILE_BYTES / (t->tile[ROWS] + t->tile[COLUMNS]);
    int depth =
        c->weights_constant && k_tiles > EARLY_PIPELINE ? EARLY_PIPELINE : SMALL_TILE_PIPELINE;
    if (one_wave)
        depth = MIN(depth, ROUND_UP(k_tiles, group));
    /* Groups seldom fill the last wave, and its few CTAs must keep memory busy alone. */
    if (c->kind == KIND_GROUPED)
        depth = fit;
    c->num_pipeline_stages = MAX(MIN(depth, fit) / group, 2) * group;
}

/* The first tokens queue behind whatever loads early, so that is only the start of K. */
static void set_widening_loads(Config *c, const Workload *w, const Tiling *t, bool one_wave)
{
    enum { EARLY_DEPTH = 512 };
    prefer(&c->k_group_size, 1 + t->in_teams);
    int early = MAX(EARLY_DEPTH / t->depth, c->k_group_size);
    prefer(&c->pdl_level, c->weights_constant && one_wave && c->kind != KIND_GROUPED
                              ? PDL_AT_BEGINNING
                              : PDL_AT_END);
    prefer(&c->evict_weights,
           !w->copies_weights && (spans_along(w, t, COLUMNS) < 1.5F || one_wave));
    bool waits = c->pdl_level == PDL_AT_END || c->pdl_level == PDL_AT_BEGINNING;
    if (!waits || !w->knows_weights || w->copies_weights)
        return;
    if (c->weights_constant && c->repack_b != true)
        prefer(&c->num_early_tiles, early);
    if (!c->weights_constant || c->keep_prefetching == true)
        prefer(&c->num_prefetch_tiles, early);
}

/* A consumer with one FP8 product to a K tile takes two K tiles at a time, to overlap them. */
enum { WIDEST_PAIRED = 128 };
static bool pairs_products(const Workload *w, const Tiling *t)
{
    enum { LONG_K = 12 };
    bool has_one = t->consumers == 2 && t->tile[ROWS] == 2 * WGMMA_ROWS && !t->ping_pong;
    return w->promotes && has_one && t->tile[COLUMNS] <= WIDEST_PAIRED && !t->elastic &&
           w->k_tiles >= LONG_K * t->split && !w->copies_tokens && !w->copies_weights;
}

static void pair_products(Config *c, const Workload *w, const Tiling *t)
{
    bool is_open = c->k_group_size == AUTO && c->num_pipeline_stages == AUTO && c->ctas_per_sm <= 1;
    if (!pairs_products(w, t) || !is_open)
        return;
    /* Beside block scales and the widest tile's staging, only two such stages would fit. */
    bool is_tight = has_f32_blocks(w->p->a) && t->tile[COLUMNS] == WIDEST_PAIRED && t->split == 1;
    if (is_tight && (t->swapped || c->store_path == STORE_TMA))
        return;
    c->k_group_size = 2;
    if (is_tight)
        c->store_path = STORE_REGISTER;
}

/*
 * The first tokens queue behind whatever loaded early, so only few tokens and a long K gain by a
 * whole pipeline of weights. Returns the K tiles to prefetch after those.
 */
static int set_early_loads(Config *c, const Workload *w, const Tiling *t)
{
    bool long_stream = w->tokens <= 32 && w->k_tiles > 8 * t->split;
    if (long_stream || c->kind == KIND_GROUPED || c->repack_b == true)
        return 0;
    prefer(&c->num_early_tiles, w->tokens <= 128 ? 4 : 2);
    return w->tokens <= 128 ? 2 : 0;
}

static void set_pdl(Config *c, const Workload *w, const Tiling *t, bool one_wave)
{
    Side tokens = t->swapped ? COLUMNS : ROWS;
    bool streams = spans_along(w, t, tokens) < 1.5F; /* each weight is loaded once */
    bool early = c->weights_constant && has_small_tiles(t) && c->kind != KIND_GROUPED;
    prefer(&c->pdl_level, early ? PDL_AT_BEGINNING : PDL_AT_END);
    prefer(&c->evict_weights, !w->copies_weights && (streams || one_wave));

    bool waits = c->pdl_level == PDL_AT_END || c->pdl_level == PDL_AT_BEGINNING;
    if (!waits || !w->knows_weights || w->copies_weights)
        return;
    /* With narrow weights beside many tokens, the pipeline alone is too short to hide DRAM. */
    bool starves = streams && one_wave && t->split == 1 && t->cluster[tokens] > 1 &&
                   t->tile[tokens] >= 128 && t->tile[!tokens] <= 112 && w->k_tiles >= 32;
    int usual = has_small_tiles(t) ? 4 : streams ? 2 : 0;
    if (c->weights_constant)
        usual = set_early_loads(c, w, t);
    int prefetch = starves ? 4 : usual;
    prefer(&c->num_prefetch_tiles, c->keep_prefetching == true ? 4 : prefetch);
    if (c->num_prefetch_tiles)
        prefer(&c->keep_prefetching, starves);
}

static Config config_of(const Workload *w, const Tiling *t)
{
    enum { FEW_TOKENS = 32 };
    Config c = *w->config;
    bool one_wave = cluster_tiles_of(w, t) <= resident_clusters(w, t);
    set_tiling(&c, w, t);
    if (w->widens) {
        set_widening_loads(&c, w, t, one_wave);
    } else {
        set_pipeline(&c, w, t, one_wave);
        pair_products(&c, w, t);
        set_pdl(&c, w, t, one_wave);
    }
    prefer(&c.raster_order, t->swapped ? RASTER_ALONG_N : RASTER_ALONG_M);
    prefer(&c.block_swizzle_size, !one_wave && w->tokens > TOKENS_WITHOUT_BANDS ? BAND : 0);
    if (t->swapped && t->tile[COLUMNS] <= FEW_TOKENS)
        prefer(&c.store_path, STORE_REGISTER);
    return c;
}

/* For choices that no searched form has. */
static Config plain_config(const Workload *w)
{
    Config c = *w->config;
    int width = c.block_tile_shape.m == AUTO ? 32 : power_of_two_in(c.block_tile_shape.n, 64);
    c.mma_shape = (Shape){WGMMA_ROWS, width, w->p->mma->k};
    if (c.cluster_shape.m == AUTO)
        c.cluster_shape = (Shape){1, 1, 1};
    if (c.elastic_tiles == true || c.norm_in_loads == true)
        prefer(&c.swap_ab, true);
    prefer(&c.pdl_level, PDL_AT_END);
    return c;
}

/* What counts in a grouped GEMM is the rows of one group, and whether all have some. */
static int searched_m(const Config *c)
{
    enum { MOST_GROUPED_ROWS = 1 << 20 };
    int m = size_or_large(c->m);
    return c->kind == KIND_GROUPED ? power_of_two_above(MIN(m, MOST_GROUPED_ROWS))
                                   : ROUND_UP(steering_m(m), c->weight_only == true ? 8 : 16);
}

int sm90_propose(const Planning *p, Config *out, int capacity)
{
    Workload w = workload_of(p, searched_m(p->config));
    /* The search only estimates a widening kernel's room, so the next best may have to serve. */
    enum { MOST = 4 };
    Tiling best[MOST];
    bool tries_elastic = p->config->kind == KIND_GROUPED;
    int wanted = MIN(capacity - 1, w.widens ? MOST : 1);
    int count = wanted > 0 ? search_tilings(&w, tries_elastic, best, wanted) : 0;
    /* Tilings that do not split K give the same bits, so one can stand in for another. */
    if (count && p->options.hurried && best->split == 1 && compiles_slowly(&w, best)) {
        w.is_hurried = true;
        w.may_split = false;
        search_tilings(&w, tries_elastic, best, 1);
    }
    for (int i = 0; i < count; i++)
        out[i] = config_of(&w, &best[i]);
    out[count] = plain_config(&w);
    return count + 1;
}

/* Beside the model's best tilings, the choices that it makes by rule, made the other way. */
static int add_variants(const Config *asked, Config best, Config *out)
{
    int count = 0;
    if (asked->raster_order == AUTO) {
        out[count] = best;
        out[count++].raster_order = !best.raster_order;
    }
    if (asked->evict_weights == AUTO) {
        out[count] = best;
        out[count++].evict_weights = !best.evict_weights;
    }
    if (asked->keep_prefetching == AUTO && asked->num_prefetch_tiles == AUTO) {
        out[count] = best;
        out[count].num_prefetch_tiles = 4;
        out[count++].keep_prefetching = best.keep_prefetching != true;
    }
    if (asked->num_pipeline_stages == AUTO && best.num_pipeline_stages >= SMALL_TILE_PIPELINE) {
        out[count] = best;
        out[count++].num_pipeline_stages = 8;
    }
    return count;
}

int sm90_explore(const Planning *p, Config *out, int capacity)
{
    enum { TILINGS = 1024, VARIED = 2, MOST_VARIANTS = 4 };
    Workload w = workload_of(p, size_or_large(p->config->m));
    Tiling tilings[TILINGS];
    int found =
            search_tilings(&w, true, tilings,
                           MIN(MAX(capacity - VARIED * MOST_VARIANTS, MIN(capacity, 24)), TILINGS)),
        count = 0;
    for (; count < found; count++)
        out[count] = config_of(&w, &tilings[count]);
    for (int i = 0; i < MIN(found, VARIED) && count + MOST_VARIANTS <= capacity; i++)
        count += add_variants(p->config, out[i], out + count);
    return count;
}
