/* From tilings to configs: the choices that follow from a tiling, and how few serve every M. */
#include "src/plan/sm90/model.h"

/* Tilings are searched only at these M, so that a layer never needs more kernels than this. */
static const int anchors[] = {16,  32,  64,   128,  192,  256,  384,  512,
                              640, 768, 1024, 1280, 1536, 2048, 3072, 4096};

static void prefer(int *choice, int value)
{
    if (*choice == AUTO)
        *choice = value;
}

static void set_tiling(Config *c, const Workload *w, const Tiling *t)
{
    int depth = k_tile_depth(c);
    c->swap_ab = t->swapped;
    c->mma_shape = (Shape){WGMMA_ROWS, mma_width(w, t), depth / 4};
    if (c->block_tile_shape.m == AUTO)
        c->block_tile_shape = (Shape){t->tile[ROWS], t->tile[COLUMNS], depth};
    if (c->cluster_shape.m == AUTO)
        c->cluster_shape = (Shape){t->cluster[ROWS], t->cluster[COLUMNS], 1};
    c->num_consumer = t->consumers;
    c->ping_pong = t->ping_pong;
    c->defer_stores = t->defers;
    c->num_split_k = t->split;
}

/* A ring that holds all of a short K leaves room for the next kernel to start beside it. */
static void set_ring(Config *c, const Workload *w, const Tiling *t, bool one_wave)
{
    enum { ROOM = 200 * 1024, EARLY_RING = 20 };
    int k_tiles = CEIL_DIV(w->k_tiles, t->split);
    if (!has_small_tiles(t) || c->num_pipeline_stages != AUTO || c->ctas_per_sm > 1)
        return;
    /* Copies through registers keep only one stage in flight. */
    if (w->weight_copier && w->weight_alignment < 4 && k_tiles >= 8)
        prefer(&c->k_group_size, 4);
    prefer(&c->k_group_size, k_tiles % 2 && k_tiles < 8 ? 1 : 2);
    int group = c->k_group_size, fit = ROOM / K_TILE_BYTES / (t->tile[ROWS] + t->tile[COLUMNS]);
    int depth = c->weights_constant && k_tiles > EARLY_RING ? EARLY_RING : SMALL_TILE_RING;
    if (one_wave)
        depth = MIN(depth, ROUND_UP(k_tiles, group));
    /* Groups seldom fill the last wave, and its few CTAs must keep memory busy alone. */
    if (c->kind == KIND_GROUPED)
        depth = fit;
    c->num_pipeline_stages = MAX(MIN(depth, fit) / group, 2) * group;
}

/*
 * The first tokens queue behind whatever loaded early, so only few tokens and a long K gain by a
 * whole ring of weights. Returns the K tiles to prefetch after those.
 */
static int set_early_loads(Config *c, const Workload *w, const Tiling *t)
{
    bool long_stream = w->tokens <= 32 && w->k_tiles > 8 * t->split;
    if (long_stream || c->kind == KIND_GROUPED || c->repack_b == true)
        return 0;
    prefer(&c->num_early_tiles, w->tokens <= 128 ? 4 : 2);
    return w->tokens <= 128 ? 2 : 0;
}

static void set_overlap(Config *c, const Workload *w, const Tiling *t, bool one_wave)
{
    Side tokens = t->swapped ? COLUMNS : ROWS;
    bool streams = spans_along(w, t, tokens) < 1.5F; /* each weight is loaded once */
    bool early = c->weights_constant && has_small_tiles(t) && c->kind != KIND_GROUPED;
    prefer(&c->pdl_level, early ? PDL_AT_BEGINNING : PDL_AT_END);
    prefer(&c->evict_weights, !w->weight_copier && (streams || one_wave));

    bool waits = c->pdl_level == PDL_AT_END || c->pdl_level == PDL_AT_BEGINNING;
    if (!waits || !w->knows_weights || w->weight_copier)
        return;
    /* With narrow weights beside many tokens, the ring alone is too short to hide DRAM. */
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
    enum { TOKENS_THAT_STAY_IN_L2 = 1024, FEW_TOKENS = 32 };
    Config c = *w->config;
    /* The last anchor's kernel serves every larger M too. */
    bool one_wave = cluster_tiles_of(w, t) <= resident_clusters(w, t) &&
                    w->tokens < anchors[COUNT_OF(anchors) - 1];
    set_tiling(&c, w, t);
    set_ring(&c, w, t, one_wave);
    set_overlap(&c, w, t, one_wave);
    prefer(&c.raster_order, t->swapped ? RASTER_ALONG_N : RASTER_ALONG_M);
    prefer(&c.block_swizzle_size, !one_wave && w->tokens > TOKENS_THAT_STAY_IN_L2 ? 8 : 0);
    if (t->swapped && t->tile[COLUMNS] <= FEW_TOKENS)
        prefer(&c.store_path, STORE_REGISTER);
    return c;
}

/* For choices that no searched form has. */
static Config plain_config(const Workload *w)
{
    Config c = *w->config;
    int width = c.block_tile_shape.m == AUTO ? 32 : power_of_two_in(c.block_tile_shape.n, 64);
    c.mma_shape = (Shape){WGMMA_ROWS, width, k_tile_depth(&c) / 4};
    if (c.cluster_shape.m == AUTO)
        c.cluster_shape = (Shape){1, 1, 1};
    prefer(&c.pdl_level, PDL_AT_END);
    return c;
}

static int anchor(const Config *c, int i)
{
    /* What counts in a grouped product is the rows of one group, and whether all have some. */
    return c->kind == KIND_GROUPED ? 1 << MIN(i, 20) : anchors[MIN(i, COUNT_OF(anchors) - 1)];
}

/* The best tiling of each anchor near M competes at M itself. */
int sm90_propose(const Planning *p, Config *out, int capacity)
{
    const Config *c = p->config;
    int m = size_or_large(c->m), above = 0, count = 0;
    while (anchor(c, above) < m && anchor(c, above) < anchor(c, above + 1))
        above++;
    /* Repacking varies with M too, so an unaligned problem keeps to its own anchor. */
    bool is_exact = anchor(c, above) == m || anchor(c, above) <= 128 || c->kind == KIND_GROUPED ||
                    MIN(c->a_alignment, c->b_alignment) < 16;
    int first = is_exact ? above : above - 1, last = is_exact ? above : above + 1;

    Workload actual = workload_of(p, m);
    float least = 0;
    for (int i = first; i <= last && capacity > 1; i++) {
        Workload w = workload_of(p, anchor(c, i));
        Tiling t;
        if (!search_tilings(&w, &t, 1))
            continue;
        float time = estimate_time(&actual, &t);
        if (!count || time < least) {
            least = time;
            out[0] = config_of(&w, &t);
            count = 1;
        }
    }
    out[count] = plain_config(&actual);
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
    if (asked->num_pipeline_stages == AUTO && best.num_pipeline_stages >= SMALL_TILE_RING) {
        out[count] = best;
        out[count++].num_pipeline_stages = 8;
    }
    return count;
}

int sm90_explore(const Planning *p, Config *out, int capacity)
{
    enum { TILINGS = 24, VARIED = 2, MOST_VARIANTS = 4 };
    Workload w = workload_of(p, size_or_large(p->config->m));
    Tiling tilings[TILINGS];
    int found = search_tilings(&w, tilings, MIN(capacity, TILINGS)), count = 0;
    for (; count < found; count++)
        out[count] = config_of(&w, &tilings[count]);
    for (int i = 0; i < MIN(found, VARIED) && count + MOST_VARIANTS <= capacity; i++)
        count += add_variants(p->config, out[i], out + count);
    return count;
}
