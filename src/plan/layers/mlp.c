/* The MLP block: [norm,] gate and up, down. The suggestions here were measured on an H100. */
#include "src/plan/layers/layer.h"

enum { FEW_TOKENS = 16 };

/* Why the first product cannot apply the norm, or NULL. */
static const char *norm_obstacle(const Planning *p)
{
    const Config *c = p->config;
    if (p->target->family != FAMILY_SM90)
        return "it is for sm_90a";
    if (c->scaling != SCALING_NONE)
        return "the kernel that quantizes the tokens normalizes them as well";
    if (c->k <= 0 || c->k > NORM_MOST_VALUES / FEW_TOKENS || c->k % CHUNK_VALUES)
        return "it needs a K that is given, a multiple of 8 and at most 1024";
    if (MIN(c->a_alignment, c->b_alignment) < 16 || !c->transpose_b)
        return "it needs tokens and weights in rows of K that are aligned to 16 bytes";
    return NULL;
}

static bool names_a_choice(const Config *c)
{
    FOR_CHOICES(field)
        if (config_is_set(c, field) && field != FIELD_PDL_LEVEL)
            return true;
    return false;
}

static bool has_tuned_up(const Planning *p)
{
    Config up = *p->config;
    up.kind = KIND_GEMM;
    up.n = up.n == AUTO ? AUTO : 2 * up.n;
    unset_layer_fields(&up);
    return table_find(p->options.table, &up);
}

static Status resolve_norm(Planning *p)
{
    Config *c = p->config;
    if (!c->use_norm)
        return not_applicable(p, &c->norm_in_loads, FIELD_NORM_IN_LOADS, false,
                              "it needs use_norm");
    const char *obstacle = norm_obstacle(p);
    if (obstacle && c->norm_in_loads == true)
        return REFUSE(p, FIELD_NORM_IN_LOADS, "%s; leave it out", obstacle);

    /* Every CTA repeats the work. It adds the squares in another order than the norm's kernel. */
    bool pays = size_or_large(c->m) <= FEW_TOKENS;
    bool is_free = !c->batch_invariant && !names_a_choice(c) && !has_tuned_up(p);
    bool fuses = !obstacle && pays && is_free;
    SETTLE(p, norm_in_loads, FIELD_NORM_IN_LOADS, fuses,
           fuses ? "with so few tokens, it saves a launch" : "the norm is a kernel of its own");
    return SM100EMIT_OK;
}

static bool is_left_to_model(const Planning *p)
{
    return p->config->mma_shape.m == AUTO && !table_find(p->options.table, p->config);
}

/*
 * Behind a long first product, the second gains by starting at once, if it has a CTA for about
 * every SM: a power of two of hidden values gives that. Other sizes lose up to 5%.
 */
static void suggest_early_release(Planning *p)
{
    enum { SOME_TOKENS = 64, LONG_BYTES = 32 << 20 };
    Config *c = p->config;
    int64_t weights = (int64_t)size_or_large(c->n) * size_or_large(c->k);
    bool is_long = weights >= (int64_t)LONG_BYTES * 8 / type_bits(c->b_type);
    bool fills_sms = is_power_of_two(size_or_large(c->k));
    if (p->target->family == FAMILY_SM90 && is_left_to_model(p) && is_long && fills_sms &&
        size_or_large(c->m) <= SOME_TOKENS)
        SETTLE(p, pdl_level, FIELD_PDL_LEVEL, PDL_AT_BEGINNING, NULL);
}

/* The tokens arrive all at once, so the ring holds all of K. */
static void suggest_whole_ring(Planning *p)
{
    enum { PREFETCHED = 6 };
    Config *c = p->config;
    SETTLE(p, k_group_size, FIELD_K_GROUP_SIZE, NORM_K_GROUP, NULL);
    if (!is_left_to_model(p))
        return;
    int k_tiles = ROUND_UP(CEIL_DIV(c->k, k_tile_depth(c)), NORM_K_GROUP);
    SETTLE(p, num_pipeline_stages, FIELD_NUM_PIPELINE_STAGES, MAX(k_tiles, 2 * NORM_K_GROUP), NULL);
    if (c->pdl_level != PDL_OFF)
        SETTLE(p, num_prefetch_tiles, FIELD_NUM_PREFETCH_TILES, PREFETCHED, NULL);
}

/* Such a ring leaves no room beside it, so the next product starts with fewer, fuller CTAs. */
static void suggest_few_slices(Planning *p)
{
    enum { SLICE_TILES = 12, FEWEST = 4 };
    Config *c = p->config;
    int slices = CEIL_DIV(size_or_large(c->k), SLICE_TILES * k_tile_depth(c));
    bool may_split = !c->batch_invariant && may_split_in_cluster(c);
    if (!is_left_to_model(p) || !may_split || slices < FEWEST || slices > MAX_CLUSTER_SIZE)
        return;
    SETTLE(p, num_split_k, FIELD_NUM_SPLIT_K, slices, NULL);
    SETTLE(p, pdl_level, FIELD_PDL_LEVEL, PDL_AT_END, NULL);
}

Status plan_mlp(Planning *p)
{
    const Config *c = p->config;
    TRY(resolve_feed_forward(p));
    TRY(resolve_norm(p));

    Activations x = {size_of(p, ARG_M), size_of(p, ARG_K), .values = callers_buffer(p, TENSOR_A)};
    if ((c->use_norm && !c->norm_in_loads) || c->scaling != SCALING_NONE)
        add_row_pass(p, c->use_norm ? "mlp_norm" : "mlp_prepare", &x, c->use_norm);

    Inner inner;
    Planning *up = open_gate_and_up(&inner, p, &x);
    if (c->norm_in_loads == true) {
        up->config->norm_offset = c->norm_offset;
        suggest_whole_ring(up);
    }
    suggest_early_release(up);
    TRY(plan_inner_product(up));
    quantize_hidden(p, &x);

    Planning *down = open_down(&inner, p, &x, callers_buffer(p, TENSOR_C));
    down->config->use_residual = c->use_residual;
    if (c->norm_in_loads == true)
        suggest_few_slices(down);
    return plan_inner_product(down);
}
