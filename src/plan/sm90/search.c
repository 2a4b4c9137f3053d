#include "src/plan/sm90/search.h"
#include "src/plan/sm90/cost.h"
#include "src/plan/sm90/fit.h"

typedef struct {
    int rows, consumers;
    bool ping_pong, in_teams;
} TileForm;

static const TileForm forms[] = {{128, 2, false, false},
                                 {64, 1, false, false},
                                 {128, 2, true, false},
                                 {256, 2, false, false},
                                 {192, 3, false, false},
                                 {64, 2, true, false},
                                 {0}};
static const TileForm widening_forms[] = {{128, 2, false, false},
                                          {64, 1, false, false},
                                          {64, 2, false, true},
                                          {192, 3, false, false},
                                          {256, 2, false, false},
                                          {256, 4, false, false},
                                          {0}};
static const int clusters[][SIDES] = {{2, 1}, {1, 1}, {1, 2}, {2, 2},
                                      {4, 1}, {1, 4}, {4, 2}, {2, 4}};

typedef struct {
    const Workload *w;
    Tiling *best;
    int count, capacity;
} Search;

static void rank_tiling(Tiling *best, int *count, int capacity, const Tiling *t)
{
    if (*count == capacity && t->microseconds >= best[capacity - 1].microseconds)
        return;
    *count += *count < capacity;
    int place = *count - 1;
    for (; place > 0 && best[place - 1].microseconds > t->microseconds; place--)
        best[place] = best[place - 1];
    best[place] = *t;
}

static void consider_exactly(Search *s, Tiling t)
{
    const Workload *w = s->w;
    const Config *c = w->config;
    bool one_wave = cluster_tiles_of(w, &t) <= resident_clusters(w, &t);
    /* A consumer that promotes needs the other to keep the tensor cores busy meanwhile. */
    if ((one_wave || w->promotes || t.split > 1) && t.ping_pong && c->ping_pong != true)
        return;
    settle_deferral(w, &t, one_wave);
    if (w->is_hurried && compiles_slowly(w, &t) && w->config->defer_stores == AUTO)
        t.defers = false;
    if (w->widens && t.split > 1 && !one_wave && c->num_split_k == AUTO)
        return;
    if (!tiling_fits(w, &t) || (w->is_hurried && compiles_slowly(w, &t)))
        return;
    t.microseconds = estimate_time(w, &t);
    rank_tiling(s->best, &s->count, s->capacity, &t);
}

/* Narrow weights also leave open how deep a K tile is, and how much of an SM a CTA takes. */
static void consider(Search *s, Tiling t)
{
    enum { FEW_TOKENS = 64 };
    const Config *c = s->w->config;
    if (!s->w->widens) {
        consider_exactly(s, t);
        return;
    }
    bool is_narrow = t.tile[COLUMNS] <= FEW_TOKENS, is_asked = c->block_tile_shape.m != AUTO;
    int deepest =
        is_asked ? allowed_depth(s->w->p, c->block_tile_shape.k) : DEEPEST_K_TILE / (2 - is_narrow);
    for (t.depth = deepest; t.depth >= deepest / (2 - is_asked); t.depth /= 2)
        for (int halves = 0; halves <= (is_narrow && t.consumers <= 2 && c->ctas_per_sm == AUTO);
             halves++) {
            t.is_half = halves;
            consider_exactly(s, t);
        }
}

/* A dense GEMM's tile narrows by itself, and its pipeline deepens. A group's pipeline cannot. */
static void search_elastic_widths(Search *s, Tiling t)
{
    enum { STREAMING_TOKENS = 1024, STREAMING_ROWS = 320, NARROWEST = 128 };
    bool grouped = s->w->config->kind == KIND_GROUPED;
    /* Small groups stream their weights from DRAM, for which four stages are too few. */
    bool streams = grouped && s->w->tokens < STREAMING_TOKENS;
    while (streams && t.tile[ROWS] + t.tile[COLUMNS] > STREAMING_ROWS &&
           t.tile[COLUMNS] > ELASTIC_BOX)
        t.tile[COLUMNS] -= ELASTIC_BOX;
    do {
        consider(s, t);
        t.tile[COLUMNS] -= 2 * ELASTIC_BOX;
    } while (grouped && t.tile[COLUMNS] >= NARROWEST);
}

static void search_widths(Search *s, Tiling t, int widest)
{
    enum { MORE_WAVES = 2 };
    const Workload *w = s->w;
    t.tile[COLUMNS] = widest;
    if (w->config->block_tile_shape.m != AUTO) {
        consider(s, t);
        return;
    }
    if (t.elastic) {
        search_elastic_widths(s, t);
        return;
    }
    int grain = width_grain(w, &t), resident = resident_clusters(w, &t);
    int extent = t.swapped ? w->tokens : w->weights;
    if (t.swapped && w->config->kind == KIND_GROUPED) {
        int most = w->tokens + w->spread, fewest = CEIL_DIV(most, widest);
        for (int tiles = fewest; tiles <= fewest + MORE_WAVES; tiles++) {
            t.tile[COLUMNS] = MIN(ROUND_UP(CEIL_DIV(most, tiles), grain), widest);
            consider(s, t);
        }
        return;
    }

    /* A width is no use if a narrower one needs as few tiles, unless it leaves in whole sectors. */
    bool one_wave_only = t.split > 1 && w->config->num_split_k == AUTO;
    for (int width = widest / grain * grain; width >= grain; width -= grain) {
        int span = t.cluster[COLUMNS], round = width % 16 ? grain : MAX(grain, 16);
        if (width > round &&
            CEIL_DIV(extent, (width - round) * span) == CEIL_DIV(extent, width * span))
            continue;
        t.tile[COLUMNS] = width;
        int64_t waves = CEIL_DIV(cluster_tiles_of(w, &t), resident);
        if (waves > (one_wave_only ? 1 + w->widens : 2 + MORE_WAVES) &&
            (one_wave_only || 2 * width < MIN(widest, extent)))
            break;
        consider(s, t);
    }
}

static bool suits_cluster(const Workload *w, const Tiling *t)
{
    enum { LARGE_GROUP = 512, MULTICAST_TOKENS = 128 };
    Side tokens = t->swapped ? COLUMNS : ROWS;
    /* A group has few tiles, and sharing pays only among the many of a large one. */
    int area = t->cluster[ROWS] * t->cluster[COLUMNS];
    if (w->config->kind == KIND_GROUPED && area > 1 &&
        (area > 2 || t->cluster[tokens] > 1 || w->tokens < LARGE_GROUP))
        return false;
    if (w->widens && area > (w->tokens > MULTICAST_TOKENS ? 2 : 1))
        return false;
    /* Only TMA multicasts. A cluster along the tokens shares the weights. */
    if ((t->cluster[tokens] > 1 && w->copies_weights) ||
        (t->cluster[!tokens] > 1 && (w->copies_tokens || w->config->norm_in_loads == true)))
        return false;
    return (t->cluster[ROWS] - 1) * t->tile[ROWS] < (t->swapped ? w->weights : w->tokens) &&
           (t->cluster[COLUMNS] - 1) * 16 < (t->swapped ? w->tokens : w->weights);
}

static void search_split(Search *s, Tiling t, int widest)
{
    enum { LARGEST_SPLIT_TILE = 128 * 256 };
    int sms = resident_clusters(s->w, &t) * t.cluster[ROWS] * t.cluster[COLUMNS] * t.split;
    if (sms && (s->count < s->capacity || s->w->widens ||
                least_time(s->w, sms) < s->best[s->count - 1].microseconds))
        search_widths(s, t, t.split > 1 ? MIN(widest, LARGEST_SPLIT_TILE / t.tile[ROWS]) : widest);
}

static void search_splits(Search *s, Tiling t, int widest)
{
    enum { FEWEST_K_TILES = 4, MOST_SLICES = 256 };
    const Workload *w = s->w;
    const Config *c = w->config;
    int area = t.cluster[ROWS] * t.cluster[COLUMNS];
    int asked = c->num_split_k != AUTO                                 ? c->num_split_k
                : c->cluster_shape.m != AUTO && c->cluster_shape.k > 1 ? c->cluster_shape.k
                                                                       : AUTO;
    bool may_split = w->may_split && !t.ping_pong && !t.elastic && c->defer_stores != true;
    int most = asked != AUTO ? asked
               : may_split   ? MIN(MAX_CLUSTER_SIZE / area, w->k_tiles / FEWEST_K_TILES)
                             : 1;
    bool in_cluster = may_split_in_cluster(c) && c->split_in_cluster != false;
    for (t.split = MAX(asked, 1); t.split <= MAX(most, 1); t.split++) {
        t.in_workspace = t.split > 1 && (!in_cluster || area * t.split > MAX_CLUSTER_SIZE);
        search_split(s, t, widest);
    }
    if (asked != AUTO || !may_split || w->p->options.no_workspace || c->split_in_cluster == true)
        return;
    /* Through workspace, any number of slices can fill the card. */
    t.in_workspace = true;
    int most_ways = MIN(w->k_tiles / FEWEST_K_TILES, MOST_SLICES);
    for (int ways = MIN(w->resident[area], most_ways); ways > 1;
         ways = MIN(ways - 1, w->resident[area] / (w->resident[area] / ways + 1))) {
        t.split = ways;
        search_split(s, t, widest);
    }
}

static void search_clusters(Search *s, Tiling t)
{
    const Workload *w = s->w;
    const Config *c = w->config;
    t.tile[COLUMNS] = widest_of(w, t);
    bool is_asked = c->cluster_shape.m != AUTO;
    for (int i = 0; i < (is_asked ? 1 : COUNT_OF(clusters)); i++) {
        for (Side side = 0; side < SIDES; side++)
            t.cluster[side] = is_asked ? along(c->cluster_shape, side) : clusters[i][side];
        if (t.cluster[ROWS] * t.cluster[COLUMNS] <= MAX_CLUSTER_SIZE &&
            (is_asked || suits_cluster(w, &t)))
            search_splits(s, t, t.tile[COLUMNS]);
    }
}

static bool allows_form(const Config *c, TileForm f)
{
    return allows(c->block_tile_shape.m, f.rows) && allows(c->num_consumer, f.consumers) &&
           allows(c->ping_pong, f.ping_pong) &&
           !(f.in_teams &&
             (c->batch_invariant || c->defer_stores == true || c->k_group_size % 2 == 1));
}

static Tiling tiling_of(TileForm f, bool swapped, bool elastic)
{
    return (Tiling){swapped,          f.ping_pong, .elastic = elastic,    .consumers = f.consumers,
                    .tile = {f.rows}, .split = 1,  .in_teams = f.in_teams};
}

static void search_forms(Search *s, bool swapped, bool elastic)
{
    const Config *c = s->w->config;
    for (const TileForm *f = s->w->widens ? widening_forms : forms; f->rows; f++) {
        /* Rows that the tokens leave mostly empty are wasted. */
        bool too_tall = !swapped && f->rows > s->w->tokens + s->w->tokens / 2;
        bool is_asked = (!swapped && c->swap_ab == false) || c->block_tile_shape.m == f->rows;
        /* The pipeline of so tall a tile is too short for a group. */
        too_tall |=
            elastic && c->kind == KIND_GROUPED && f->rows == 256 && c->elastic_tiles != true;
        if (allows_swap(s->w->p, swapped) && allows_form(c, *f) && (!too_tall || is_asked))
            search_clusters(s, tiling_of(*f, swapped, elastic));
    }
}

/* They pay where TMA moves everything, and where the user has left the tile and its split open. */
static bool suits_elastic(const Workload *w)
{
    const Config *c = w->config;
    if (w->is_hurried || w->widens || w->tokens < ELASTIC_GRAIN)
        return false;
    bool all_by_tma = MIN(c->a_alignment, c->b_alignment) == 16 && !w->copies_tokens &&
                      !w->copies_weights && !c->transpose_a && !c->atomics && w->can_pool_stores &&
                      c->store_path != STORE_REGISTER;
    bool is_open = c->block_tile_shape.m == AUTO && c->cluster_shape.m == AUTO &&
                   c->num_split_k <= 1 && c->num_clc_pipeline_stages == AUTO;
    return c->elastic_tiles == AUTO && c->swap_ab != false && c->norm_in_loads != true &&
           !has_f32_blocks(w->p->a) && all_by_tma && is_open;
}

int search_tilings(const Workload *w, bool tries_elastic, Tiling *best, int capacity)
{
    Search s = {w, best, 0, capacity};
    bool only_elastic = w->config->elastic_tiles == true;
    for (int swapped = 0; swapped < 2 && !only_elastic; swapped++)
        search_forms(&s, swapped, false);
    if (only_elastic || (tries_elastic && suits_elastic(w)))
        search_forms(&s, true, true);
    return s.count;
}
