#include "src/plan/sm90/cost.h"
#include "src/plan/sm90/widening_cost.h"

/* What cp.async warps take for one row of a K tile. */
static float copied_row(bool is_copied, int alignment)
{
    static const float by_alignment[] = {
        [1] = 5.32e-3F, [2] = 5.32e-3F, [4] = 3.8e-3F, [8] = 2.6e-3F, [16] = 1.6e-3F};
    return is_copied ? by_alignment[alignment] : 0;
}

/* Of the weights, in an average CTA. A single box stops at N. */
static float zero_rows(const Workload *w, const Tiling *t)
{
    Side side = t->swapped ? ROWS : COLUMNS;
    float ctas = spans_along(w, t, side) * (float)t->cluster[side];
    bool stops = w->weights < t->tile[side] && t->cluster[!side] == 1;
    return stops ? 0 : ((float)t->tile[side] - (float)w->weights / ctas) / (float)t->cluster[!side];
}

static float filling_time(const Workload *w, const Tiling *t, float requested, float passes)
{
    const float *cost = w->cost;
    Side tokens = t->swapped ? COLUMNS : ROWS;
    int rows = t->tile[ROWS] + t->tile[COLUMNS];
    int staging_rows = t->split > 1 ? 32 : (t->defers ? 64 : 128) * t->consumers / (1 + w->gated);
    int fit = (target_info(TARGET_SM90A)->shared_bytes / K_TILE_BYTES - 4 - staging_rows) /
              (t->tile[ROWS] + MAX(t->tile[COLUMNS], t->stage_columns));
    /* The stages that consumers are reading have no load in flight. */
    float in_flight = has_small_tiles(t) ? SMALL_TILE_PIPELINE - 3 : MAX((float)fit - 1.5F, 0.5F);
    float latency = cost[LOAD_LATENCY] +
                    (cost[DRAM_LATENCY] + (t->cluster[tokens] > 1 ? cost[MULTICAST_LATENCY] : 0)) *
                        2 / (1 + passes);
    float boxes = !t->elastic ? 0 : cost[t->cluster[ROWS] > 1 ? MULTICAST_BOXES : ELASTIC_BOXES];
    float request = cost[ROW_REQUESTED] + w->short_rows * cost[SHORT_ROW];
    float by_tma = cost[LOAD_ISSUE] + boxes + (float)rows * cost[ROW_RECEIVED] +
                   requested * request + zero_rows(w, t) * cost[ZERO_ROW];
    float by_cp_async =
        (float)t->tile[tokens] * copied_row(w->copies_tokens, w->token_alignment) +
        (float)t->tile[!tokens] * copied_row(w->copies_weights, w->weight_alignment);
    return MAX(latency / in_flight, MAX(by_tma, by_cp_async));
}

/* The fewer different tiles a wave has along a side, the more of its requests merge. */
static float l2_time(const Workload *w, const Tiling *t, int clusters, bool one_wave,
                     const float requested[SIDES])
{
    const float *cost = w->cost;
    Side tokens = t->swapped ? COLUMNS : ROWS;
    float down = spans_along(w, t, tokens), across = spans_along(w, t, !tokens),
          slices = (float)t->split;
    float of_weights = MAX((float)clusters / down, 1);
    if (!one_wave && w->tokens > TOKENS_WITHOUT_BANDS)
        of_weights = MAX(of_weights, MIN(across, BAND));
    float of_tokens =
        MIN(MAX((float)clusters / MIN(of_weights, across), 1) * slices, (float)clusters * slices);
    int area = cluster_area(t);
    float near = cost[area == 1 ? NEIGHBOURS : area == 2 ? NEIGHBOUR_PAIRS : NEIGHBOUR_CLUSTERS];
    of_weights *= slices;
    float distinct = requested[tokens] * of_tokens / (of_tokens + near) +
                     cost[WEIGHT_ROW] * requested[!tokens] * of_weights / (of_weights + near);
    float narrow =
        t->tile[tokens] <= WGMMA_ROWS && !one_wave ? cost[NARROW_TOKENS] * down / (down + BAND) : 0;
    return requested[!tokens] * narrow + distinct * cost[ROW_FROM_L2] +
           (requested[ROWS] + requested[COLUMNS]) * cost[ROW_TO_SM];
}

static float multiplying_time(const Workload *w, const Tiling *t, float busy)
{
    const float *cost = w->cost;
    int mmas = t->tile[ROWS] / WGMMA_ROWS * t->tile[COLUMNS] / MAX(mma_width(w, t), 1);
    bool is_alone = t->consumers == 1 || t->ping_pong;
    float each = cost[MMA] + cost[MMA_AT_FULL_POWER] * busy;
    each += type_bits(w->p->a.type) == 8 ? cost[MMA_FP8] : 0;
    if (w->promotes)
        each += cost[t->tile[ROWS] > 2 * WGMMA_ROWS ? TALL_PROMOTION : PROMOTION];
    if (has_f32_blocks(w->p->a))
        each += cost[BLOCK_SCALES] + (t->swapped ? cost[TOKEN_BLOCK_SCALES] : 0);
    float issue = cost[MMA_ISSUE] + (w->promotes && is_alone ? cost[LONE_PROMOTION] : 0);
    return tile_area(t) * each + (float)mmas * issue;
}

/* In one wave of many tokens, large clusters do better than their traffic alone explains. */
static float gain_in_step(const Workload *w, const Tiling *t)
{
    enum { FEW_TOKENS = 256 };
    bool shares_weights = t->cluster[t->swapped ? COLUMNS : ROWS] > 2 && tile_area(t) < 0.55F;
    if (w->tokens <= FEW_TOKENS)
        return 0;
    return (shares_weights ? w->cost[WEIGHTS_TO_FOUR] : 0) +
           (cluster_ctas(t) > 4 && tile_area(t) > 0.2F ? w->cost[EIGHT_TOGETHER] : 0);
}

/* The main loops of `clusters` that run at once. `memory` is their share of DRAM's time. */
static float main_loop_time(const Workload *w, const Tiling *t, int clusters, bool one_wave,
                            float memory)
{
    const float *cost = w->cost;
    Side tokens = t->swapped ? COLUMNS : ROWS;
    int size = cluster_ctas(t);
    int rows = t->tile[ROWS] + t->tile[COLUMNS], blocks = t->tile[ROWS] / WGMMA_ROWS;
    int whole_k_tiles = CEIL_DIV(w->k_tiles, t->split);
    float k_tiles = (float)whole_k_tiles;
    float busy = MIN((float)(clusters * cluster_area(t) * t->split) / (float)w->sm_count, 1);
    float requested[SIDES] = {(float)t->tile[ROWS] / (float)t->cluster[COLUMNS],
                              (float)t->tile[COLUMNS] / (float)t->cluster[ROWS]};
    float covered = spans_along(w, t, tokens) * (float)(t->tile[tokens] * t->cluster[tokens]);
    requested[tokens] *= 1 - MIN(cost[EDGE_RELIEF], 1) * MAX(1 - (float)w->tokens / covered, 0);
    float all_requested = requested[ROWS] + requested[COLUMNS];
    /* Early loads fill the gap between two kernels only if the second must wait for an SM. */
    float idle = (1 - busy) * (w->config->weights_constant && busy <= 0.5F ? 1.5F : 1);
    /* A wave that leaves SMs idle crowds some GPCs. */
    float uneven =
        busy < 0.45F || busy > 0.85F ? 0 : cost[size == 1 ? UNEVEN_SMS : UNEVEN_CLUSTERS];
    float drift = uneven + (has_small_tiles(t) ? 0 : cost[DEEP_PIPELINE]);

    float limits[] = {
        multiplying_time(w, t, busy),
        (float)(blocks * (WGMMA_ROWS + t->tile[COLUMNS]) + rows) * cost[SHARED_ROW],
        filling_time(w, t, all_requested, spans_along(w, t, tokens)),
        busy * l2_time(w, t, clusters, one_wave, requested),
        memory * (1 + cost[IDLE_SMS] * idle * idle + drift) / k_tiles,
    };
    float power = busy * all_requested * cost[ROW_POWER];
    bool runs_hot = !one_wave && w->tokens > TOKENS_WITHOUT_BANDS / 2 && w->k_tiles > 16;
    float lost =
        (runs_hot && size == 1 ? cost[UNSHARED_POWER] : 0) +
        (cluster_area(t) > 2 ? cost[LARGE_CLUSTER] : 0) +
        (t->cluster[!tokens] > 1 ? cost[SHARED_TOKENS] : 0) +
        (one_wave && size > 1 && busy > 0.5F && busy < 0.7F ? cost[HALF_FULL] : 0) +
        (t->swapped && t->tile[COLUMNS] % 16 && t->tile[COLUMNS] < 64 ? cost[ODD_WIDTH] : 0) +
        (!t->swapped && w->tokens < t->tile[ROWS] / 2 ? cost[EMPTY_ROWS] : 0);
    float gained = one_wave ? gain_in_step(w, t) : 0;
    return k_tiles * (slowest_of(w, limits, COUNT_OF(limits)) * (1 + lost - gained) + power) +
           memory * cost[DRAM_POWER];
}

/* A tile that is not the last, of a full wave, with what its epilogue costs the tensor cores. */
static float middle_tile_time(const Workload *w, const Tiling *t, float main_loop, float stores)
{
    const float *cost = w->cost;
    float area = tile_area(t), awkward = awkward_stores(w, t),
          work = cost[ACTIVATION] * w->epilogue_work;
    float residual = w->p->terms.has_elements ? cost[RESIDUAL_LOADS] : 0;
    float limits[] = {main_loop + cost[NEXT_TILE], stores, 0};
    if (t->ping_pong) {
        limits[0] += area * cost[HIDDEN_EPILOGUE];
        limits[2] =
            (main_loop + 2 * area * (cost[PING_PONG_EPILOGUE] + awkward + work + residual)) / 2;
    } else if (t->defers) {
        limits[0] += area * (cost[DEFERRED_EPILOGUE] + awkward + work);
    } else {
        limits[0] += area * (cost[EPILOGUE] + awkward + work + residual);
    }
    return slowest_of(w, limits, COUNT_OF(limits));
}

static float reduction_time(const Workload *w, const Tiling *t, float busy)
{
    const float *cost = w->cost;
    float ways = (float)t->split;
    if (t->in_workspace)
        return cost[WORKSPACE_SUMS] * tile_area(t) * busy + cost[WORKSPACE_SLICE] * ways;
    float each = cost[PARTIAL_SUMS] + (has_odd_width(t) ? cost[ODD_PARTIAL_SUMS] : 0);
    return t->split == 1 ? 0 : cost[SPLIT] + each * tile_area(t) * (ways - 1) / ways;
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

static float time_of(const Workload *w, const Tiling *t, int64_t tiles)
{
    const float *cost = w->cost;
    Side tokens = t->swapped ? COLUMNS : ROWS;
    int resident = resident_clusters(w, t), ctas_each = cluster_area(t) * t->split;
    int64_t full_waves = (tiles - 1) / resident;
    int last = (int)(tiles - full_waves * resident);
    float busy = (float)(last * ctas_each) / (float)w->sm_count;
    float memory =
        memory_time(w, spans_along(w, t, tokens), spans_along(w, t, !tokens)) / (float)tiles;
    float epilogue = cost[LAST_EPILOGUE] + cost[LAST_EPILOGUE_BUSY] * busy + awkward_stores(w, t) +
                     cost[LAST_ACTIVATION] * w->epilogue_work;

    float time = cost[LAUNCH] + cost[FIRST_ROW] * (float)(t->tile[ROWS] + t->tile[COLUMNS]) +
                 main_loop_time(w, t, last, !full_waves, memory * (float)last) +
                 reduction_time(w, t, busy) + epilogue * tile_area(t) / (float)t->split;
    if (full_waves) {
        float main_loop = main_loop_time(w, t, resident, false, memory * (float)resident);
        float stores = cost[OUTPUT_BYTE] * w->output_bytes * (float)resident / (float)tiles;
        time += (float)full_waves *
                (middle_tile_time(w, t, main_loop, stores) + reduction_time(w, t, 1));
    }
    return time + (has_small_tiles(t) ? 0 : cost[WIDE_TILE]) +
           (cluster_area(t) > 1 ? cost[MULTICAST] : 0) +
           (t->in_workspace ? cost[REDUCING_LAUNCH] : 0);
}

float estimate_time(const Workload *w, const Tiling *t)
{
    int64_t tiles = cluster_tiles_of(w, t);
    if (w->widens)
        return widening_time(w, t, tiles);
    if (!t->elastic)
        return time_of(w, t, tiles);
    Tiling stretched = as_stretched(w, *t, &tiles);
    int in_step = w->config->kind == KIND_GROUPED ? ELASTIC_GROUPS
                  : cluster_area(t) > 1           ? ELASTIC_IN_CLUSTER
                                                  : ELASTIC_ALONE;
    return w->cost[ELASTIC_SET_UP] + w->cost[in_step] * time_of(w, &stretched, tiles);
}

float least_time(const Workload *w, int sms)
{
    const float *cost = w->cost;
    float area = (float)w->tokens * (float)w->weights * (float)w->gemms / FULL_TILE;
    float each = cost[MMA] / (float)sms + cost[MMA_AT_FULL_POWER] / (float)w->sm_count;
    return cost[LAUNCH] + MAX(area * (float)w->k_tiles * each, memory_time(w, 1, 1));
}

/* In milliseconds, within about a tenth. The accumulators' code is written out for each of them. */
bool compiles_slowly(const Workload *w, const Tiling *t)
{
    static const float LONGEST_WAIT = 118, EMPTY_KERNEL = 25, GROUP_SEARCH = 45;
    const EpilogueTerms *terms = &w->p->terms;
    float count = (float)accumulators_of(t);
    float each = 0.2F + count / 340 + (t->defers ? 0.16F : 0) + (w->gated ? 0.1F : 0) +
                 (w->widens ? 0.3F : 0) + (terms->vectors ? 0.18F : 0) +
                 (terms->has_elements ? 0.42F : 0) + (t->elastic ? count * count / 9800 : 0);
    float fixed = EMPTY_KERNEL + (w->config->kind == KIND_GROUPED ? GROUP_SEARCH : 0);
    return fixed + count * each > LONGEST_WAIT;
}
