#include "src/plan/sm90/mlp.h"

const char *sm90_norm_obstacle(const Planning *p)
{
    const Config *c = p->config;
    if (p->a.scales != UNSCALED)
        return "the kernel that quantizes the tokens normalizes them as well";
    if (p->b.widened)
        return "it is for 16-bit weights";
    if (c->k <= 0 || c->k > NORM_MOST_VALUES / NORM_FEW_TOKENS || c->k % CHUNK_VALUES)
        return "it needs a K that is given, a multiple of 8 and at most 1024";
    if (MIN(c->a_alignment, c->b_alignment) < 16 || !c->transpose_b)
        return "it needs tokens and weights in rows of K that are aligned to 16 bytes";
    return NULL;
}

static bool is_left_to_model(const Planning *p)
{
    return p->config->mma_shape.m == AUTO && !table_find(p->options.table, p->config);
}

/*
 * Behind a long first GEMM, the second gains by starting at once, if it has a CTA for about
 * every SM: a power of two of hidden values gives that. Other sizes lose up to 5%.
 */
static void suggest_early_release(Planning *p)
{
    enum { SOME_TOKENS = 64, LONG_BYTES = 32 << 20 };
    Config *c = p->config;
    int64_t weights = (int64_t)size_or_large(c->n) * size_or_large(c->k);
    bool is_long = weights >= (int64_t)LONG_BYTES * 8 / type_bits(c->b_type);
    bool fills_sms = is_power_of_two(size_or_large(c->k));
    if (is_left_to_model(p) && is_long && fills_sms && size_or_large(c->m) <= SOME_TOKENS)
        settle(p, FIELD_PDL_LEVEL, PDL_AT_BEGINNING, NULL);
}

/* The tokens arrive all at once, so the pipeline holds all of K. */
static void suggest_whole_pipeline(Planning *p)
{
    enum { PREFETCHED = 6 };
    Config *c = p->config;
    settle(p, FIELD_K_GROUP_SIZE, NORM_K_GROUP, NULL);
    if (!is_left_to_model(p))
        return;
    int k_tiles = ROUND_UP(CEIL_DIV(c->k, k_tile_depth(p)), NORM_K_GROUP);
    settle(p, FIELD_NUM_PIPELINE_STAGES, MAX(k_tiles, 2 * NORM_K_GROUP), NULL);
    if (c->pdl_level != PDL_OFF)
        settle(p, FIELD_NUM_PREFETCH_TILES, PREFETCHED, NULL);
}

/* Such a pipeline leaves no room beside it, so the next GEMM starts with fewer, fuller CTAs. */
static void suggest_few_slices(Planning *p)
{
    enum { SLICE_TILES = 12, FEWEST = 4 };
    Config *c = p->config;
    int slices = CEIL_DIV(size_or_large(c->k), SLICE_TILES * k_tile_depth(p));
    bool may_split = !c->batch_invariant && may_split_in_cluster(c);
    if (!is_left_to_model(p) || !may_split || slices < FEWEST || slices > MAX_CLUSTER_SIZE)
        return;
    settle(p, FIELD_NUM_SPLIT_K, slices, NULL);
    settle(p, FIELD_PDL_LEVEL, PDL_AT_END, NULL);
}

void sm90_advise_mlp(Planning *p, bool is_first, bool norm_in_loads)
{
    if (norm_in_loads)
        (is_first ? suggest_whole_pipeline : suggest_few_slices)(p);
    if (is_first)
        suggest_early_release(p);
}
