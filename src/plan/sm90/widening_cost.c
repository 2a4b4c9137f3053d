/* A step is a depth of 64, and a block is 64 rows of weights. */
#include "src/plan/sm90/widening_cost.h"
#include "src/plan/sm90/fit.h"

static int stage_steps(const Workload *w, const Tiling *t)
{
    return t->depth / k_tile_depth(w->p) * (1 + t->in_teams);
}

static int own_stages(const Workload *w, const Tiling *t)
{
    return CEIL_DIV(w->k_tiles, stage_steps(w, t) * t->split);
}

static float stages_that_fit(const Workload *w, const Tiling *t)
{
    enum { OWN_BUFFER = 16 << 10, STAGED_TOKENS = 128, FEW_TOKENS = 32 };
    int sums = t->tile[ROWS] * t->tile[COLUMNS] * (int)sizeof(float), tokens = t->tile[COLUMNS];
    int staging =
        tokens <= FEW_TOKENS
            ? 0
            : t->tile[ROWS] * 2 * (t->split > 1 ? FRAGMENT_ROWS : MIN(tokens, STAGED_TOKENS));
    int room = target_info(TARGET_SM90A)->shared_bytes / ctas_per_sm_of(w, t) - 1024 - staging -
               t->in_teams * sums - (t->split > 1 && sums <= OWN_BUFFER ? sums : 0);
    int stages = room / (k_tile_bytes(w, t) * (1 + t->in_teams) * 33 / 32);
    return (float)MAX(stages, 2);
}

/* Whether some SM gets two CTAs: clusters do not divide every GPC evenly. */
static bool doubles_up(const Workload *w, const Tiling *t, int clusters)
{
    return clusters * (t->in_workspace ? t->split : 1) > w->resident[cluster_ctas(t)];
}

/* Of one step of every CTA on the fullest SM. `memory` is that step's share of DRAM's time. */
static float step_time(const Workload *w, const Tiling *t, int clusters, float memory)
{
    int ctas = clusters * cluster_area(t) * t->split;
    const float *cost = w->cost;
    float on_sm = doubles_up(w, t, clusters) ? 2 : 1,
          busy = MIN((float)ctas / (float)w->sm_count, 1);
    float blocks = (float)t->tile[ROWS] / WGMMA_ROWS, tokens = (float)t->tile[COLUMNS];
    float steps = (float)stage_steps(w, t), teams = 1 + (float)t->in_teams;
    float multiplying = tokens * (cost[WIDENED_MMA] + busy * cost[WIDENED_MMA_POWER]);
    float widening = cost[WIDENING] + cost[WIDENING_INSTRUCTION] * w->widening_work;
    float stage = cost[WIDENING_STAGE] * teams / steps;
    float alone =
        blocks / (float)sharing_consumers(t) * (multiplying + cost[LONE_WIDENING] * widening) +
        cost[LONE_STAGE] * teams / steps;
    float weight_rows = (float)t->tile[ROWS] * w->weight_size;
    float requested = weight_rows / (float)t->cluster[COLUMNS] + tokens / (float)t->cluster[ROWS];
    float short_rows = (float)t->depth * w->weight_size < 64
                           ? cost[SHORT_CODE_ROW] * (float)t->tile[ROWS] * teams / steps
                           : 0;
    bool holds_all = (float)own_stages(w, t) <= stages_that_fit(w, t);
    float limits[] = {
        on_sm * blocks * (multiplying + cost[WIDENING_BESIDE_MMA] * widening + stage),
        on_sm * blocks * (widening + cost[MMA_BESIDE_WIDENING] * multiplying + stage),
        alone / teams,
        holds_all ? 0 : cost[CODE_LATENCY] / (steps * (stages_that_fit(w, t) - 1.5F)),
        on_sm * ((weight_rows + tokens) * cost[CODES_RECEIVED] + short_rows +
                 (w->copies_tokens ? tokens * cost[TOKENS_COPIED] : 0)),
        on_sm * busy * requested * cost[CODES_FROM_L2],
        memory * (1 + cost[FEW_READERS] * (1 - busy)),
    };
    bool is_uneven = t->is_half && cluster_ctas(t) > 2 && !is_power_of_two(cluster_ctas(t));
    float lost = (is_uneven ? cost[UNEVEN_HALVES] : 0) +
                 (!holds_all && stages_that_fit(w, t) == 2 ? cost[TWO_STAGES] : 0) +
                 (t->in_teams && tokens > 64 ? cost[WIDE_TEAMS] : 0);
    return slowest_of(w, limits, COUNT_OF(limits)) * (1 + lost);
}

static float wave_time(const Workload *w, const Tiling *t, int clusters, float memory)
{
    float steps = (float)(own_stages(w, t) * stage_steps(w, t));
    return steps * step_time(w, t, clusters, memory * (float)clusters / steps);
}

static float summing_time(const Workload *w, const Tiling *t)
{
    const float *cost = w->cost;
    float ways = (float)t->split, area = tile_area(t);
    float teams = t->in_teams ? cost[TEAM_HANDOVER] + cost[TEAM_SUMS] * area : 0;
    if (t->in_workspace)
        return teams + cost[WIDENED_REDUCTION] + cost[WORKSPACE_SUMS] * area +
               cost[WORKSPACE_SLICE] * ways;
    return teams + (t->split == 1 ? 0
                                  : cost[WIDENED_SPLIT] +
                                        cost[WIDENED_PARTIAL_SUMS] * area * (ways - 1) / ways);
}

float widening_time(const Workload *w, const Tiling *t, int64_t tiles)
{
    const float *cost = w->cost;
    int resident = resident_clusters(w, t);
    int64_t full_waves = (tiles - 1) / resident;
    int last = (int)(tiles - full_waves * resident);
    float memory = cost[CODE_BYTES] *
                   memory_time(w, spans_along(w, t, COLUMNS), spans_along(w, t, ROWS)) /
                   (float)tiles;
    float stores = tile_area(t) * (awkward_stores(w, t) + cost[ACTIVATION] * w->epilogue_work);
    float time = cost[WIDENED_LAUNCH] + wave_time(w, t, last, memory) + summing_time(w, t) +
                 (cost[WIDENED_LAST_EPILOGUE] * tile_area(t) + stores) / (float)t->split +
                 cost[FIRST_STAGE] * (float)(k_tile_bytes(w, t) * (1 + t->in_teams)) *
                     (1 + (float)doubles_up(w, t, last));
    float between =
        (stores + tile_area(t) * cost[t->defers ? WIDENED_DEFERRED_EPILOGUE : WIDENED_EPILOGUE] +
         summing_time(w, t) + cost[WIDENED_NEXT_TILE]) *
        (t->is_half ? cost[HALF_HIDDEN] : 1);
    if (full_waves)
        time += (float)full_waves * (wave_time(w, t, resident, memory) + between);
    bool is_small =
        t->is_half || own_stages(w, t) * k_tile_bytes(w, t) * (1 + t->in_teams) <= HALF_SM_BYTES;
    bool leaves_room = !full_waves && !doubles_up(w, t, last) && is_small && t->consumers <= 2;
    return time + (leaves_room ? 0 : cost[NO_ROOM]) +
           (cluster_area(t) > 1 ? cost[WIDENED_MULTICAST] : 0);
}
