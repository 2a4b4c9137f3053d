#include "src/plan/sm100/rules.h"

#include <stdlib.h>

#include "src/config/reader.h"
#include "src/plan/gemm/kernel.h"
#include "src/plan/gemm/problem.h"
#include "src/plan/sm100/instruction.h"

enum {
    FEW_TOKENS = 80,
    MANY_TOKENS = 8192,

    BYTES_A_CYCLE = 64,  /* that L2 gives one SM */
    CYCLES_A_COLUMN = 8, /* that the epilogue takes over a column of TMEM */
    SHORT_K_TILE = 128,  /* cycles of MMAs, beside which a stage's barriers are felt */
    SHORTEST_WORKSPACE_SLICE = 32,
    SHORTEST_SLICE = 16, /* K tiles */
    PREFETCHED_TILES = 4,
    DEEP_TILE_AREA = 64 * 256, /* of tokens by K */
};

static const int widths[] = {8, 16, 32, 48, 64, 80, 96, 128, 160, 192, 224, 256};

/* One way to tile the problem. */
typedef struct {
    bool swapped;
    int cta_group, rows, columns; /* the rows are one CTA's */
    int64_t ctas;
    double cycles;
    bool is_usual;
    int order; /* settles ties */
} PairTiling;

/* Swapped or not, in a pair or not, 64 rows or 128, and each width. */
enum { MOST_TILINGS = 2 * 2 * 2 * COUNT_OF(widths) };

static int tokens_of_one_gemm(const Config *c)
{
    enum { FEWEST = 16 };
    int tokens = c->m == AUTO ? MANY_TOKENS : c->m;
    if (c->kind == KIND_GROUPED)
        tokens = CEIL_DIV(tokens, c->num_experts);
    return ROUND_UP(steering_m(MAX(tokens, 1)), FEWEST);
}

static int usable_sms(const Planning *p)
{
    int sms = p->options.device->sm_count;
    return MAX(p->config->max_sms == AUTO ? sms : MIN(sms, p->config->max_sms), 1);
}

static int k_tiles(const Planning *p)
{
    return CEIL_DIV(size_or_large(p->config->k), k_tile_depth(p));
}

/* A CTA takes two cycles a column over a K tile, unless a pair folds its 64 rows. */
static int tmem_columns(const PairTiling *t)
{
    return t->cta_group == 2 && t->rows < TMEM_LANES ? t->columns / 2 : t->columns;
}

/* Waves of tiles, each as slow as its MMAs or its loads. Two accumulators hide the epilogue. */
static void estimate(const Planning *p, PairTiling *t)
{
    const Config *c = p->config;
    int tokens = tokens_of_one_gemm(c), weights = size_or_large(c->n);
    int64_t down = CEIL_DIV(t->swapped ? weights : tokens, t->rows * t->cta_group);
    int64_t across = CEIL_DIV(t->swapped ? tokens : weights, t->columns);
    int batches = MIN(c->kind == KIND_GROUPED ? c->num_experts : c->batch_size, MANY_TOKENS);
    t->ctas = down * t->cta_group * across * MAX(batches, 1);

    int loading =
        (t->rows * weight_row_bytes(p) + t->columns / t->cta_group * K_TILE_BYTES) / BYTES_A_CYCLE;
    int64_t main_loop = (int64_t)k_tiles(p) * MAX(2 * tmem_columns(t), loading);
    int epilogue = CYCLES_A_COLUMN * tmem_columns(t);
    bool overlaps = !p->b.widened && (!is_microscaled(p->a) || 2 * t->columns < TMEM_COLUMNS);
    int64_t waves = CEIL_DIV(t->ctas, usable_sms(p));
    t->cycles = (double)waves * (double)(main_loop + (overlaps ? 0 : epilogue)) + epilogue;
}

/* Weights on the columns come in whole sectors of the output, and in tiles of scales for TMA. */
static bool suits_weights(const Config *c, const PairTiling *t)
{
    return tmem_columns(t) % (epilogue_is_gated(c->epilogue) ? 32 : 16) == 0 &&
           (c->scale_layout != SCALES_TILED || t->columns % (CHUNK_ROWS / 2) == 0);
}

/* Pairs, unless threads must copy an operand. Few tokens go on the columns, which can be few. */
static bool is_usual(const Planning *p, const PairTiling *t)
{
    const Config *c = p->config;
    bool copies = needs_cp_async(p, TENSOR_A) || needs_cp_async(p, TENSOR_B);
    return (c->cta_group != AUTO || t->cta_group == (copies ? 1 : 2)) &&
           (c->swap_ab != AUTO || t->swapped == (tokens_of_one_gemm(c) <= FEW_TOKENS)) &&
           (t->swapped || suits_weights(c, t));
}

static bool is_allowed(const Planning *p, const PairTiling *t)
{
    const Config *c = p->config;
    return allows(c->cta_group, t->cta_group) && allows_swap(p, t->swapped) &&
           (!p->b.widened || (t->rows == TMEM_LANES && t->cta_group == 1)) &&
           (t->rows == TMEM_LANES || !is_microscaled(p->a)) &&
           t->columns % sm100_width_grain(c, t->cta_group, t->swapped) == 0;
}

static int by_merit(const void *left, const void *right)
{
    const PairTiling *a = left, *b = right;
    if (a->is_usual != b->is_usual)
        return b->is_usual - a->is_usual;
    if (a->cycles != b->cycles)
        return a->cycles < b->cycles ? -1 : 1;
    return a->order - b->order;
}

static int list_tilings(const Planning *p, PairTiling *out)
{
    Shape named = p->config->block_tile_shape;
    int count = 0;
    for (int i = 0; i < (named.m == AUTO ? MOST_TILINGS : 4); i++) {
        PairTiling t = {.swapped = i & 1, .cta_group = i & 2 ? 1 : 2, .order = i};
        t.rows = named.m != AUTO ? named.m : i & 4 ? TMEM_LANES / 2 : TMEM_LANES;
        t.columns = named.m != AUTO ? MIN(named.n, WIDEST_MMA) * t.cta_group : widths[i / 8];
        if (!is_allowed(p, &t) || t.rows > TMEM_LANES)
            continue;
        t.is_usual = is_usual(p, &t);
        estimate(p, &t);
        out[count++] = t;
    }
    qsort(out, (size_t)count, sizeof *out, by_merit);
    return count;
}

/* Idle SMs take slices of K: in clusters that all run at once, or more, through workspace. */
static int slices(const Planning *p, const PairTiling *t)
{
    const Config *c = p->config;
    if (c->batch_invariant || c->max_sms != AUTO || c->num_clc_pipeline_stages > 0 ||
        c->cluster_shape.m != AUTO || c->kind == KIND_GROUPED)
        return AUTO;
    int ways = MAX(MIN(MAX_CLUSTER_SIZE / t->cta_group, k_tiles(p) / SHORTEST_SLICE), 1);
    while (ways > 1 && p->options.device->resident[ways * t->cta_group] < t->ctas / t->cta_group)
        ways--;
    int many = (int)MIN(usable_sms(p) / t->ctas, k_tiles(p) / SHORTEST_WORKSPACE_SLICE);
    bool pays = many >= 2 * MAX_CLUSTER_SIZE / t->cta_group && c->split_in_cluster != true;
    return pays && !p->options.no_workspace ? many : ways;
}

static Config with_tiling(const Planning *p, const PairTiling *t)
{
    Config c = *p->config;
    c.mma_shape = (Shape){t->rows * t->cta_group, t->columns, p->mma->k};
    c.cta_group = t->cta_group;
    c.swap_ab = t->swapped;
    if (p->b.widened &&
        c.block_tile_shape.m == AUTO) /* rows of 128 bytes, where tokens leave room */
        c.block_tile_shape = (Shape){t->rows, t->columns,
                                     allowed_depth(p, MIN(K_TILE_BYTES * 8 / type_bits(p->b.type),
                                                          DEEP_TILE_AREA / t->columns / 2))};
    if (c.cluster_shape.m == AUTO)
        c.cluster_shape = (Shape){t->cta_group, 1, 1};
    prefer(&c.pdl_level, PDL_AT_END);
    return c;
}

/* With few tokens the weights are read once, and start before the kernel ahead is done. */
static void stream_weights(const Config *asked, Config *c)
{
    prefer(&c->evict_weights, c->mma_shape.n >= tokens_of_one_gemm(c));
    if (c->weights_constant && asked->pdl_level == AUTO)
        c->pdl_level = PDL_AT_BEGINNING;
    else if (c->pdl_level == PDL_AT_END)
        prefer(&c->num_prefetch_tiles, PREFETCHED_TILES);
}

static Config with_all_rules(const Planning *p, const PairTiling *t)
{
    Config c = with_tiling(p, t);
    prefer(&c.num_split_k, slices(p, t));
    if (t->ctas <= usable_sms(p) && c.max_sms == AUTO && c.kind != KIND_GROUPED)
        prefer(&c.num_clc_pipeline_stages, 0);
    if (2 * tmem_columns(t) <= SHORT_K_TILE && k_tiles(p) % 2 == 0 && !p->b.widened)
        prefer(&c.k_group_size, 2);
    if (tokens_of_one_gemm(&c) > 2048)
        prefer(&c.block_swizzle_size, 8); /* a wave is then about square, and shares the most */
    if (t->swapped && c.kind != KIND_GROUPED && !needs_cp_async(p, TENSOR_B))
        stream_weights(p->config, &c);
    return c;
}

static bool resolves(const Planning *p, Config c)
{
    Gemm gemm;
    Planning trial = *p;
    trial.config = &c;
    trial.gemm = &gemm;
    trial.reasons = NULL;
    trial.err = NULL;
    if (resolve_kernel(&trial))
        return false;
    bool needs_workspace = gemm.split.reduction == IN_WORKSPACE;
    return !(needs_workspace && p->options.no_workspace && p->config->num_split_k == AUTO);
}

/* The rules' other choices give way to the user's. False if even the bare tile cannot. */
static bool complete(const Planning *p, const PairTiling *t, Config *out)
{
    *out = with_all_rules(p, t);
    if (resolves(p, *out))
        return true;
    *out = with_tiling(p, t);
    return resolves(p, *out);
}

/* If nothing runs, the best tile is proposed all the same, for its refusal to say why. */
int sm100_propose(const Planning *p, Config *out, int capacity)
{
    PairTiling tilings[MOST_TILINGS];
    int count = capacity ? list_tilings(p, tilings) : 0;
    for (int i = 0; i < count; i++)
        if (complete(p, &tilings[i], out))
            return 1;
    if (count)
        *out = with_tiling(p, tilings);
    return count > 0;
}

/* Departs from the rules by one setting, unless the user made that choice or it is no change. */
static bool vary(const Config *asked, Config *c, const char *word)
{
    Config varied = *c;
    if (config_read_word(&varied, word, NULL) ||
        (c->batch_invariant && varied.num_split_k != c->num_split_k))
        return false;
    FOR_CHOICES(field)
        if (!config_same_field(c, &varied, field) && !config_is_set(asked, field)) {
            config_copy_field(c, &varied, field);
            return true;
        }
    return false;
}

/* Adds the variations of `out[0]` after it, and returns how many configs that makes. */
static int add_variations(const Planning *p, Config *out, int capacity)
{
    static const char *const words[] = {
        "store_path=register", "cluster_shape=4x1x1",  "cluster_shape=2x2x1", "k_group_size=2",
        "k_group_size=4",      "block_swizzle_size=2", "raster_order=AlongN", "num_split_k=1",
        "num_split_k=2",       "pdl_level=2",
    };
    int count = 1;
    for (int i = 0; i < COUNT_OF(words) && count < capacity; i++) {
        out[count] = out[0];
        count += vary(p->config, &out[count], words[i]) && resolves(p, out[count]);
    }
    return count;
}

/* The best few tiles with their variations, then the other tiles, usual or not, by their cost. */
int sm100_explore(const Planning *p, Config *out, int capacity)
{
    enum { VARIED_TILES = 3 };
    PairTiling tilings[MOST_TILINGS];
    int listed = list_tilings(p, tilings), varied = MIN(listed, VARIED_TILES), count = 0;
    for (int i = varied; i < listed; i++)
        tilings[i].is_usual = true;
    qsort(tilings + varied, (size_t)(listed - varied), sizeof *tilings, by_merit);

    for (int i = 0; i < listed && count < capacity; i++)
        if (complete(p, &tilings[i], &out[count]))
            count += i < varied ? add_variations(p, &out[count], capacity - count) : 1;
    return count;
}
