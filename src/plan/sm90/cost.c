#include "src/plan/sm90/cost.h"
#include "src/plan/gemm/epilogue.h"
#include "src/plan/gemm/problem.h"

/* Areas count tiles of 128×256, and rows count 128 bytes each. */
static const float FULL_TILE = 128 * 256;

/* For each K tile: */
static const float MMA = 0.624F, MMA_AT_FULL_POWER = 0.0991F; /* an area */
static const float LONE_PROMOTION = 0.0830F; /* 64 rows, with no one to overlap it */
static const float SHARED_ROW = 5.13e-4F;    /* written to or read from shared memory */
static const float LOAD_LATENCY = 0.988F;
static const float ROW_RECEIVED = 9.43e-4F, ROW_REQUESTED = 1.07e-4F;
static const float ELASTIC_BOXES = 0.1F, MULTICAST_BOXES = 0.14F; /* to issue them */
static const float ROW_FROM_L2 = 3.62e-3F; /* when every SM asks for one of its own */
static const float NEIGHBOURS = 11.3F;     /* SMs whose requests for the same row merge into one */
/* For each byte: */
static const float WEIGHT_BYTE = 3.03e-7F, WEIGHTS_READ_AGAIN = 0.0879F;
/* What DRAM loses when few SMs draw on it, and when its readers can drift apart: */
static const float IDLE_SMS = 0.192F, DEEP_PIPELINE = 0.0440F, UNEVEN_SMS = 0.1F;
/* For each area of output: */
static const float LAST_EPILOGUE = 3.02F, LAST_ACTIVATION = 0.678F;
static const float EPILOGUE = 3.19F, DEFERRED_EPILOGUE = 1.26F, HIDDEN_EPILOGUE = 1.0F;
static const float ACTIVATION = 0.808F, SWAPPED_STORES = 0.918F, HALF_SECTOR_STORES = 1.68F;
static const float RESIDUAL_LOADS = 2, TURNED_RESIDUAL = 2.5F, PARTIAL_SUMS = 3.68F;
/* Once: */
static const float LAUNCH = 1.75F, WIDE_TILE = 0.0242F, MULTICAST = 0.404F,
                   CLUSTER_OF_FOUR = 0.0275F;
static const float SPLIT = 0.177F, NEXT_TILE = 0.15F, REDUCING_LAUNCH = 3, ELASTIC_SET_UP = 2.34F;
/* Even shares keep CTAs in step, so that more of their requests merge: */
static const float ELASTIC_ALONE = 0.957F, ELASTIC_IN_CLUSTER = 0.99F;

/* A gated activation counts 1. A plain one has twice the outputs. */
static float epilogue_work(const Planning *p)
{
    const Config *c = p->config;
    bool is_cheap = c->epilogue == EPILOGUE_NONE || c->epilogue == EPILOGUE_RELU;
    int activation = is_cheap ? 0 : epilogue_is_gated(c->epilogue) ? 1 : 2;
    int loads = p->terms.vectors + p->terms.has_elements;
    int unaligned_stores = c->c_alignment < 16 ? 4 : 0;
    return (float)(activation + unaligned_stores) + 0.5F * (float)loads;
}

/* Rounded up. The library does not link libm. */
static int square_root(int64_t square)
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
        .sm_count = device->sm_count,
        .tokens = m,
        .weights = size_or_large(c->n),
        .gemms = MAX(c->batch_size, 1),
        .k_tiles = CEIL_DIV(size_or_large(c->k), k_tile_depth(p)),
        .promotes = promotes_fp8(p),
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

static bool splits_in_cluster(const Workload *w, const Tiling *t)
{
    return t->cluster[ROWS] * t->cluster[COLUMNS] * t->split <= MAX_CLUSTER_SIZE &&
           may_split_in_cluster(w->config);
}

int resident_clusters(const Workload *w, const Tiling *t)
{
    int area = t->cluster[ROWS] * t->cluster[COLUMNS];
    return splits_in_cluster(w, t) ? w->resident[area * t->split]
                                   : CEIL_DIV(w->resident[area], t->split);
}

/* Limits that are near each other get in each other's way: this is about their 8-norm. */
static float slowest_of(const float *limits, int count)
{
    float most = 0, others = -1;
    for (int i = 0; i < count; i++)
        most = MAX(most, limits[i]);
    float inverse = 1 / most;
    for (int i = 0; i < count; i++) {
        float square = limits[i] * inverse * limits[i] * inverse, fourth = square * square;
        others += fourth * fourth;
    }
    return most * (1 + others / (8 + 3.1F * others));
}

/* What cp.async warps take for one row of a K tile. */
static float copied_row(bool is_copied, int alignment)
{
    static const float by_alignment[] = {
        [1] = 5.32e-3F, [2] = 5.32e-3F, [4] = 3.8e-3F, [8] = 2.6e-3F, [16] = 1.6e-3F};
    return is_copied ? by_alignment[alignment] : 0;
}

static float filling_time(const Workload *w, const Tiling *t, const float requested[SIDES])
{
    Side tokens = t->swapped ? COLUMNS : ROWS;
    int rows = t->tile[ROWS] + t->tile[COLUMNS];
    int staging_rows = (t->defers ? 64 : 128) * t->consumers;
    int fit = (target_info(TARGET_SM90A)->shared_bytes / K_TILE_BYTES - staging_rows) /
              (t->tile[ROWS] + MAX(t->tile[COLUMNS], t->stage_columns));
    /* The stages that consumers are reading have no load in flight. */
    float in_flight = has_small_tiles(t) ? SMALL_TILE_PIPELINE - 3 : MAX((float)fit - 1.5F, 0.5F);
    float boxes = !t->elastic ? 0 : t->cluster[ROWS] > 1 ? MULTICAST_BOXES : ELASTIC_BOXES;
    float by_tma =
        (float)rows * ROW_RECEIVED + (requested[ROWS] + requested[COLUMNS]) * ROW_REQUESTED + boxes;
    float by_cp_async =
        (float)t->tile[tokens] * copied_row(w->copies_tokens, w->token_alignment) +
        (float)t->tile[!tokens] * copied_row(w->copies_weights, w->weight_alignment);
    return MAX(LOAD_LATENCY / in_flight, MAX(by_tma, by_cp_async));
}

static float memory_time(const Workload *w, bool reads_weights_again)
{
    float bytes = (float)w->gemms * (float)w->weights * (float)w->k_tiles * K_TILE_BYTES;
    return bytes * WEIGHT_BYTE * (reads_weights_again ? 1 + WEIGHTS_READ_AGAIN : 1);
}

/* The fewer different tiles a wave has along a side, the more of its requests merge. */
static float distinct_rows(const Workload *w, const Tiling *t, int clusters,
                           const float requested[SIDES])
{
    Side tokens = t->swapped ? COLUMNS : ROWS;
    float passes = spans_along(w, t, tokens), slices = (float)t->split;
    float of_weights = MAX((float)clusters * slices / passes, 1);
    float of_tokens = w->gemms > 1
                          ? MAX((float)clusters / spans_along(w, t, !tokens), passes) * slices
                          : passes * slices;
    of_tokens = MIN(of_tokens, (float)clusters);
    float near = NEIGHBOURS / (float)(t->cluster[ROWS] * t->cluster[COLUMNS]);
    return requested[tokens] * of_tokens / (of_tokens + near) +
           requested[!tokens] * of_weights / (of_weights + near);
}

/* The main loops of `clusters` that run at once, of `all`. */
static float wave_time(const Workload *w, const Tiling *t, int clusters, int64_t all)
{
    Side tokens = t->swapped ? COLUMNS : ROWS;
    int ctas = clusters * t->cluster[ROWS] * t->cluster[COLUMNS] * t->split;
    int k_tiles = CEIL_DIV(w->k_tiles, t->split), blocks = t->tile[ROWS] / WGMMA_ROWS;
    float busy = (float)ctas / (float)w->sm_count;
    float area = (float)(t->tile[ROWS] * t->tile[COLUMNS]) / FULL_TILE;
    float requested[SIDES] = {(float)t->tile[ROWS] / (float)t->cluster[COLUMNS],
                              (float)t->tile[COLUMNS] / (float)t->cluster[ROWS]};
    bool promotes_alone = w->promotes && (t->consumers == 1 || t->ping_pong);
    int shared_rows = blocks * (WGMMA_ROWS + t->tile[COLUMNS]) + t->tile[ROWS] + t->tile[COLUMNS];
    float memory = memory_time(w, spans_along(w, t, tokens) > 1) * (float)clusters / (float)all;
    /* Early loads fill the gap between two kernels only if the second must wait for an SM. */
    float idle = (1 - busy) * (w->config->weights_constant && busy <= 0.5F ? 1.5F : 1);
    /* A wave that leaves SMs idle crowds some GPCs, unless its clusters are large. */
    int size = ctas / clusters;
    float uneven = size <= 2 && busy > 0.45F && busy < 0.85F ? UNEVEN_SMS / (float)size : 0;
    float drift = uneven + (has_small_tiles(t) ? 0 : DEEP_PIPELINE);
    int lone_promotions = promotes_alone ? blocks * t->tile[COLUMNS] / mma_width(w, t) : 0;

    float limits[] = {
        area * (MMA + MMA_AT_FULL_POWER * busy) + LONE_PROMOTION * (float)lone_promotions,
        (float)shared_rows * SHARED_ROW,
        filling_time(w, t, requested),
        busy * distinct_rows(w, t, clusters, requested) * ROW_FROM_L2,
        memory * (1 + IDLE_SMS * idle * idle + drift) / (float)k_tiles,
    };
    return (float)k_tiles * slowest_of(limits, COUNT_OF(limits));
}

/* What the epilogue of a tile that is not the last costs the tensor cores, for each area. */
static float exposed_epilogue(const Workload *w, const Tiling *t)
{
    if (t->ping_pong)
        return HIDDEN_EPILOGUE;
    float stores =
        t->defers ? DEFERRED_EPILOGUE : EPILOGUE + RESIDUAL_LOADS * (float)w->p->terms.has_elements;
    return stores + ACTIVATION * w->epilogue_work;
}

/*
 * Where some groups take a tile more than others, the widths differ, and the CTA that draws the
 * widest ones finishes last: by about two standard deviations of their sum.
 */
static int group_share(const Workload *w, const Tiling *t, int64_t tiles)
{
    float shares = spans_along(w, t, COLUMNS), with_more = shares - (float)(int64_t)shares;
    float mean = ((float)w->tokens + ELASTIC_GRAIN / 2.0F) / (shares * (float)t->cluster[COLUMNS]);
    float variance = with_more * (1 - with_more) * mean * mean / (shares * shares);
    int64_t waves = CEIL_DIV(tiles, resident_clusters(w, t));
    return (int)mean + square_root((int64_t)(4 * variance / (float)waves));
}

/* The fixed tiling that an elastic one runs like, and how many tiles it has. */
static Tiling as_stretched(const Workload *w, Tiling t, int64_t *tiles)
{
    t.stage_columns = t.tile[COLUMNS];
    if (w->config->kind == KIND_GROUPED) {
        t.tile[COLUMNS] = MIN(group_share(w, &t, *tiles), t.tile[COLUMNS]);
        return t;
    }
    int resident = resident_clusters(w, &t), grains = CEIL_DIV(w->tokens, ELASTIC_GRAIN);
    int64_t across = (int64_t)spans_along(w, &t, ROWS) * w->gemms;
    int64_t waves = CEIL_DIV(*tiles, resident), room = waves * resident;
    int64_t shares = MAX(MIN(room / across, CEIL_DIV(grains, t.cluster[COLUMNS])), 1);
    bool is_uneven = room / across == shares && room % across * (shares + 1) >= resident;
    *tiles = is_uneven ? room : shares * across;

    int widest = (int)CEIL_DIV(grains, shares * t.cluster[COLUMNS]) * ELASTIC_GRAIN;
    int mean = (int)((double)grains * ELASTIC_GRAIN * (double)across / (double)*tiles /
                     t.cluster[COLUMNS]);
    t.tile[COLUMNS] = mean + (int)((widest - mean) / waves);
    t.stage_columns = ROUND_UP(widest, ELASTIC_BOX);
    return t;
}

/* Rows that leave in short pieces, and a residual that must be turned round. */
static float awkward_stores(const Workload *w, const Tiling *t)
{
    bool is_whole = t->elastic || t->tile[COLUMNS] % FRAGMENT_ROWS == 0;
    if (!t->swapped)
        return is_whole ? 0 : HALF_SECTOR_STORES;
    bool pools_stores = is_whole && t->split == 1 && w->can_pool_stores;
    return (pools_stores ? 0 : SWAPPED_STORES) + (w->p->terms.has_elements ? TURNED_RESIDUAL : 0);
}

static float time_of(const Workload *w, const Tiling *t, int64_t tiles)
{
    int resident = resident_clusters(w, t), multicast = t->cluster[ROWS] * t->cluster[COLUMNS];
    int64_t full_waves = (tiles - 1) / resident;
    float area = (float)(t->tile[ROWS] * t->tile[COLUMNS]) / FULL_TILE;

    float between = awkward_stores(w, t) + exposed_epilogue(w, t);
    float last = awkward_stores(w, t) + LAST_EPILOGUE + LAST_ACTIVATION * w->epilogue_work;
    float ways = (float)t->split;
    float split = t->split == 1 ? 0 : SPLIT + PARTIAL_SUMS * area * (ways - 1) / ways;

    float time =
        LAUNCH + wave_time(w, t, (int)(tiles - full_waves * resident), tiles) + area * last + split;
    if (full_waves)
        time += (float)full_waves *
                (wave_time(w, t, resident, tiles) + area * between + split + NEXT_TILE);
    return time + (has_small_tiles(t) ? 0 : WIDE_TILE) + (multicast > 1 ? MULTICAST : 0) +
           (multicast * t->split == 4 ? CLUSTER_OF_FOUR : 0) +
           (t->split > 1 && !splits_in_cluster(w, t) ? REDUCING_LAUNCH : 0);
}

float estimate_time(const Workload *w, const Tiling *t)
{
    int64_t tiles = cluster_tiles_of(w, t);
    if (!t->elastic)
        return time_of(w, t, tiles);
    Tiling stretched = as_stretched(w, *t, &tiles);
    float in_step = t->cluster[ROWS] * t->cluster[COLUMNS] > 1 ? ELASTIC_IN_CLUSTER : ELASTIC_ALONE;
    return ELASTIC_SET_UP +
           (w->config->kind == KIND_GROUPED ? 1 : in_step) * time_of(w, &stretched, tiles);
}

float least_time(const Workload *w, int sms)
{
    float area = (float)w->tokens * (float)w->weights * (float)w->gemms / FULL_TILE;
    float math =
        area * (float)w->k_tiles * (MMA / (float)sms + MMA_AT_FULL_POWER / (float)w->sm_count);
    return LAUNCH + MAX(math, memory_time(w, false));
}
