#include "src/plan/sm90/workload.h"
#include "src/plan/gemm/epilogue.h"
#include "src/plan/gemm/problem.h"
#include "src/plan/gemm/weight_only.h"

#define COST_VALUE(name, value, meaning) (float)(value),
static const float fitted[] = {SM90_COSTS(COST_VALUE)};

/* A gated activation counts 1. A plain one has twice the outputs. */
static float epilogue_work(const Planning *p)
{
    const Config *c = p->config;
    bool is_cheap = c->epilogue == EPILOGUE_NONE || c->epilogue == EPILOGUE_RELU;
    int activation = is_cheap ? 0 : epilogue_is_gated(c->epilogue) ? 1 : 2;
    int unaligned_stores = c->c_alignment < 16 ? 4 : 0;
    return (float)(activation + unaligned_stores) + 0.5F * (float)p->terms.has_elements;
}

int square_root(int64_t square)
{
    int root = 0;
    while ((int64_t)root * root < square)
        root++;
    return root;
}

Workload workload_of(const Planning *p, int m)
{
    const Config *c = p->config;
    const Device *device = p->options.device;
    Workload w = {
        .p = p,
        .config = c,
        .cost = fitted,
        .sm_count = device->sm_count,
        .tokens = m,
        .weights = size_or_large(c->n),
        .gemms = MAX(c->batch_size, 1),
        .k_tiles = CEIL_DIV(size_or_large(c->k), k_tile_depth(p)),
        .weight_size = (float)weight_row_bytes(p) / K_TILE_BYTES,
        .widening_work = p->b.widened ? widening_instructions(p->b, p->a.type) : 0,
        .promotes = promotes_fp8(p),
        .widens = p->b.widened,
        .gated = epilogue_is_gated(c->epilogue),
        .copies_tokens = needs_cp_async(p, TENSOR_A),
        .copies_weights = needs_cp_async(p, TENSOR_B),
        .token_alignment = loaded_alignment(c, TENSOR_A),
        .weight_alignment = loaded_alignment(c, TENSOR_B),
        .knows_weights = c->kind == KIND_GEMM || p->offsets_ready,
        .may_split = !c->batch_invariant && c->max_sms == AUTO &&
                     (may_split_in_cluster(c) || !p->options.no_workspace),
        .can_pool_stores = can_pool_stores(c) && c->c_alignment == 16,
        .epilogue_work = epilogue_work(p),
    };
    if (c->kind == KIND_GROUPED) {
        w.gemms = MIN(m, c->num_experts);
        w.tokens = CEIL_DIV(m, w.gemms);
        /* A uniform spread with the variance of random routing. */
        w.spread = square_root(3 * (int64_t)w.tokens);
    }
    float row_bytes = (float)size_or_large(c->k) * (float)type_bits(c->a_type) / 8;
    float tokens = (float)w.gemms * (float)w.tokens;
    w.token_bytes = tokens * row_bytes;
    w.weight_bytes = (float)w.gemms * (float)w.weights * row_bytes * w.weight_size;
    w.output_bytes = tokens * (float)w.weights * (float)type_bits(c->c_type) / (w.gated ? 16 : 8);
    bool ends_within = size_or_large(c->k) % k_tile_depth(p) && !c->transpose_a;
    w.short_rows = (float)ends_within / (float)w.k_tiles;
    for (int size = 1; size <= MAX_CLUSTER_SIZE; size++)
        w.resident[size] =
            MIN(device->resident[size], c->max_sms == AUTO ? MAX_SIZE : c->max_sms / size);
    return w;
}

/* The tiles that groups of each size from 1 to `size` take between them. */
static double tiles_up_to(int size, int span)
{
    int whole = size / span;
    return (whole + 1.0) * ((double)whole * span / 2 + size % span);
}

float spans_along(const Workload *w, const Tiling *t, Side side)
{
    bool of_tokens = (side == COLUMNS) == t->swapped;
    int span = t->tile[side] * t->cluster[side], extent = of_tokens ? w->tokens : w->weights;
    int whole = CEIL_DIV(extent, span);
    if (!of_tokens || w->config->kind != KIND_GROUPED)
        return (float)whole;
    /* Groups differ in size, so a tile that the mean just fills is too small for half of them. */
    int below = MAX(extent - w->spread - 1, 0), most = extent + w->spread;
    return (float)((tiles_up_to(most, span) - tiles_up_to(below, span)) / (most - below));
}

int64_t cluster_tiles_of(const Workload *w, const Tiling *t)
{
    double tiles = (double)spans_along(w, t, ROWS) * spans_along(w, t, COLUMNS) * w->gemms;
    return (int64_t)MIN(tiles + 0.5, 1e15);
}

bool has_odd_width(const Tiling *t)
{
    return t->tile[COLUMNS] > 16 && t->tile[COLUMNS] % 16;
}

int cluster_ctas(const Tiling *t)
{
    return cluster_area(t) * (t->in_workspace ? 1 : t->split);
}

int resident_clusters(const Workload *w, const Tiling *t)
{
    int whole = w->resident[cluster_ctas(t)] * (1 + t->is_half);
    return t->in_workspace ? MAX(whole / t->split, whole > 0) : whole;
}

/* Limits that are near each other get in each other's way: this is about their 8-norm. */
float slowest_of(const Workload *w, const float *limits, int count)
{
    float most = 0, others = -1;
    for (int i = 0; i < count; i++)
        most = MAX(most, limits[i]);
    float inverse = 1 / most;
    for (int i = 0; i < count; i++) {
        float square = limits[i] * inverse * limits[i] * inverse, fourth = square * square;
        others += fourth * fourth;
    }
    return most * (1 + w->cost[CROWDING] * others / (8 + 3.1F * others));
}

/* Of the whole problem. Weights come from DRAM; tokens and outputs only if L2 is too small. */
float memory_time(const Workload *w, float token_passes, float weight_passes)
{
    const float *cost = w->cost;
    float excess = (w->token_bytes + w->output_bytes) * 1e-6F - cost[L2_HOLDS];
    float missed = MIN(MAX(excess / cost[L2_LOSES], 0), 1);
    float tokens = w->token_bytes * (1 + cost[TOKENS_READ_AGAIN] * (weight_passes - 1) / BAND);
    float weights = w->weight_bytes * (token_passes > 1 ? 1 + cost[WEIGHTS_READ_AGAIN] : 1);
    return cost[DRAM_BYTE] * (weights + missed * (tokens + w->output_bytes));
}

/* For each area: terms to load, and rows that leave in short pieces. */
float awkward_stores(const Workload *w, const Tiling *t)
{
    const float *cost = w->cost;
    const EpilogueTerms *terms = &w->p->terms;
    int width = t->tile[COLUMNS], outputs = width / (1 + w->gated);
    float loads =
        (float)terms->vectors * (cost[VECTOR_LOADS] + (t->swapped ? cost[SWAPPED_VECTORS] : 0)) +
        (w->gated && has_odd_width(t) ? cost[ODD_GATED_STORES] : 0);
    if (!t->swapped && ((width >= w->weights && outputs % 16 == 0) || outputs % 64 == 0))
        return loads;
    if (!t->swapped)
        return loads + cost[outputs % 16 ? HALF_SECTOR_STORES : PART_LINE_STORES];
    bool pools = (t->elastic || width % FRAGMENT_ROWS == 0) && t->split == 1 && w->can_pool_stores;
    return loads + cost[pools ? POOLED_STORES : SWAPPED_STORES] +
           (terms->has_elements ? cost[TRANSPOSED_RESIDUAL] : 0);
}
