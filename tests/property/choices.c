/*
 * How a random case is computed. The rules here come from the hardware and the manual, with room to
 * spare in registers and shared memory; a planner that refuses what they allow has a fault.
 */
#include "src/base/math.h"
#include "src/config/field.h"
#include "src/config/reader.h"
#include "src/plan/builder/planning.h"
#include "src/plan/gemm/problem.h"
#include "tests/property/draw.h"

static Format a_format(const Config *c)
{
    return config_format(c, false, c->a_type);
}

enum { MOST_CANDIDATES = 64 };

/* What one CTA computes, and how many columns of it the CTA loads. */
typedef struct {
    int rows, columns, loaded_columns;
    int epilogue_warps;
} Tile;

static int k_depth(const Config *c, int bytes)
{
    return bytes * 8 / type_bits(c->a_type);
}

static bool is_aligned(const Draw *draw)
{
    return !has(draw, FEATURE_UNALIGNED);
}

static int draw_width(Draw *draw, int multiple)
{
    const Config *c = &draw->config;
    if (c->gate_up_layout == LAYOUT_BLOCKS8 && !c->swap_ab)
        multiple *= 2;
    int width = one_in(draw, 2) ? 8 << between(draw, 0, 5) : between(draw, 1, 256);
    return ROUND_UP(width, multiple);
}

/* Whether the operand on the MMA's columns has its K side strided. */
static bool columns_are_contiguous(const Config *c)
{
    return c->swap_ab ? c->transpose_a : !c->transpose_b;
}

static void draw_cluster(Draw *draw, int pair)
{
    Config *c = &draw->config;
    do {
        c->cluster_shape.m = pair * PICK(draw, 1, 1, 1, 2, 2, 3, 4);
        c->cluster_shape.n = PICK(draw, 1, 1, 1, 2, 2, 3, 4);
    } while (c->cluster_shape.m * c->cluster_shape.n > MAX_CLUSTER_SIZE);
    c->cluster_shape.k = 1;
    c->partitioned_multicast = PICK(draw, AUTO, false, true);
}

static int draw_depth(Draw *draw)
{
    const Config *c = &draw->config;
    return k_depth(c, K_TILE_BYTES) * (c->weight_only == true ? PICK(draw, 1, 2, 4) : 1);
}

static bool draw_sm90(Draw *draw, Tile *tile)
{
    Config *c = &draw->config;
    bool whole = c->num_split_k <= 1;
    c->ping_pong = whole && one_in(draw, 4);
    c->defer_stores = whole && one_in(draw, 4);
    bool widens = c->weight_only == true;
    c->unroll_mmas = widens ? AUTO : PICK(draw, AUTO, false, false);
    c->num_consumer = c->ping_pong ? 2 : between(draw, 1, 3);
    c->ctas_per_sm = c->num_consumer == 1 && one_in(draw, 3) ? 2 : AUTO;
    int down = PICK(draw, 1, 1, 2);
    int across = PICK(draw, 1, 1, 1, 2, 3);
    c->elastic_tiles =
        whole && !widens && c->swap_ab && !c->transpose_a && across == 1 && one_in(draw, 2);
    bool in_sixteens = c->elastic_tiles || (across > 1 && columns_are_contiguous(c));
    int width = draw_width(draw, in_sixteens ? 16 : 8);
    int rows = 64 * down * (c->ping_pong ? 1 : c->num_consumer);
    if (widens && c->num_consumer == 2 && !c->ping_pong && !c->defer_stores && down == 1 &&
        one_in(draw, 2)) {
        rows = 64; /* in teams */
        c->k_group_size = 2;
    }
    c->mma_shape = (Shape){64, width, k_depth(c, 32)};
    c->block_tile_shape = (Shape){rows, width * across, draw_depth(draw)};
    *tile = (Tile){rows, width * across, width * across,
                   4 * c->num_consumer + (c->k_group_size == 2 ? width * across / 16 : 0)};
    draw_cluster(draw, 1);

    int sums = down * across * width / 2;
    bool fast = c->fast_accum && c->scaling != SCALING_BLOCK128;
    int promoted = type_bits(c->a_type) == 8 && !fast ? width / 2 : 0;
    int deferred = !c->defer_stores ? 0 : c->c_type == TYPE_F32 ? sums : sums / 2;
    bool crowded = c->num_consumer == 3 || c->ctas_per_sm == 2;
    int for_copiers = is_aligned(draw) && parts_grain(c) >= 8 ? 0
                      : type_bits(c->a_type) == 8             ? 48
                                                              : 16;
    int for_scales = widens ? 32 + 32 * down : c->scaling == SCALING_BLOCK128 ? width / 4 : 0;
    int for_loads =
        16 * (c->use_bias + c->use_residual +
              (a_format(c).scales == PER_ROW || scaling_preset(c->scaling)->b.scales == PER_ROW));
    int needed = sums + promoted + deferred + for_copiers + for_scales + for_loads;
    return width <= 256 && needed <= (crowded ? 96 : 192);
}

static bool draw_sm100(Draw *draw, Tile *tile)
{
    Config *c = &draw->config;
    bool microscaled = is_microscaled(a_format(c));
    bool widens = c->weight_only == true;
    int pair = between(draw, 1, 2 - widens);
    int rows = microscaled || widens ? 128 : PICK(draw, 64, 128, 128);
    int width = draw_width(draw, microscaled ? 64 : 8 * pair);
    c->cta_group = pair;
    c->mma_shape = (Shape){rows * pair, width, k_depth(c, 32)};
    c->num_accum_pipeline_stages = PICK(draw, 1, 2, 2, 4);
    c->num_clc_pipeline_stages = c->max_sms == AUTO ? PICK(draw, AUTO, 0, 1, 2, 3) : AUTO;
    *tile = (Tile){rows, width, width / pair, 8};
    draw_cluster(draw, pair);
    if (widens) {
        c->block_tile_shape = (Shape){rows, width, draw_depth(draw)};
        c->cluster_shape.n = 1;
    }
    int columns = c->num_accum_pipeline_stages * ROUND_UP(width, 32);
    return width <= (c->scaling == SCALING_BLOCK128 ? 128 : 256) &&
           columns <= (microscaled || widens ? 384 : 512);
}

static bool draw_sm80(Draw *draw, Tile *tile)
{
    Config *c = &draw->config;
    int rows = PICK(draw, 64, 128);
    int columns = PICK(draw, 16, 32, 64, 128);
    c->mma_shape = (Shape){16, 8, k_depth(c, 32)};
    c->block_tile_shape = (Shape){rows, columns, draw_depth(draw)};
    *tile = (Tile){rows, columns, columns, 0};
    return true;
}

/* False if two stages of the pipeline, or the partial sums of a split, might not fit. */
static bool draw_pipeline(Draw *draw, Tile tile)
{
    Config *c = &draw->config;
    bool split = c->num_split_k > 1;
    int kib = target_info(c->target)->shared_bytes / 1024 / MAX(c->ctas_per_sm, 1) - 3;
    kib -= tile.epilogue_warps * (c->c_type == TYPE_F32 ? 8 : 4) + (split ? 16 : 0);
    int deep = c->weight_only == true ? c->block_tile_shape.k / k_depth(c, K_TILE_BYTES) : 1;
    int rows = c->weight_only == true
                   ? (int)stored_length(c->b_type, tile.rows) * type_bits(c->b_type) / 16
                   : tile.rows;
    int tile_kib = deep * (rows + ROUND_UP(tile.loaded_columns, 64)) * K_TILE_BYTES / 1024 +
                   (scaling_preset(c->scaling)->b.scales == PER_BLOCK ? 6 : 0);
    int group = c->k_group_size == AUTO ? PICK(draw, 1, 1, 1, 2, 2, 3, 4) : c->k_group_size;
    int stages = kib / tile_kib / group;
    c->k_group_size = group;
    c->unroll_stages = PICK(draw, AUTO, false, true);
    if (stages >= 2 && !split && one_in(draw, 2))
        c->num_pipeline_stages = group * between(draw, 2, MIN(stages, 6));
    int pipeline_rows = stages * group * deep * (rows + tile.loaded_columns);
    return stages >= 2 && (!split || tile.rows * tile.columns * 5 <= pipeline_rows * K_TILE_BYTES);
}

static void draw_order_and_overlap(Draw *draw)
{
    Config *c = &draw->config;
    c->raster_order = PICK(draw, AUTO, RASTER_ALONG_M, RASTER_ALONG_N);
    c->block_swizzle_size = PICK(draw, AUTO, 0, 1, 2, 4, 8);
    if (target_info(c->target)->family == FAMILY_SM80)
        return;
    c->evict_weights =
        PICK(draw, AUTO, AUTO, is_aligned(draw) && c->transpose_b && parts_grain(c) >= 8);
    c->pdl_level = PICK(draw, AUTO, PDL_OFF, PDL_AT_END, PDL_AT_END, PDL_AT_BEGINNING);
    if (c->pdl_level != AUTO && c->pdl_level != PDL_OFF && c->kind == KIND_GEMM &&
        is_aligned(draw) && parts_grain(c) >= 8 && one_in(draw, 2))
        c->num_prefetch_tiles = between(draw, 1, 6);
    if (c->num_prefetch_tiles > 0 && c->weights_constant)
        c->num_early_tiles = PICK(draw, AUTO, 1, 3);
    if (c->num_prefetch_tiles > 0)
        c->keep_prefetching = PICK(draw, AUTO, true);
}

static void draw_memory_paths(Draw *draw, Tile tile)
{
    Config *c = &draw->config;
    if (target_info(c->target)->family == FAMILY_SM80)
        return;
    bool rows_suit_tma = c->swap_ab || !has(draw, FEATURE_GATED) || tile.columns % 32 == 0;
    c->store_path = PICK(draw, AUTO, STORE_REGISTER, STORE_TMA);
    if (c->store_path == STORE_TMA && !(rows_suit_tma && is_aligned(draw)))
        c->store_path = AUTO;
    if (!c->transpose_a && c->transpose_b && !is_microscaled(a_format(c)) && one_in(draw, 4)) {
        c->a_swizzle = c->weight_only == true ? 32 : PICK(draw, 32, 64, 128);
        c->b_swizzle = PICK(draw, 32, 64, 128);
        c->unroll_mmas = AUTO;
    }
}

static void draw_repacks(Draw *draw)
{
    Config *c = &draw->config;
    if (c->kind == KIND_GEMM && c->a_alignment != AUTO && c->a_alignment < 16 && one_in(draw, 3))
        c->repack_a = true;
    if (c->kind == KIND_GEMM && c->b_alignment != AUTO && c->b_alignment < 16 &&
        c->b_part2_rows == AUTO && c->b_type != TYPE_BF12 && one_in(draw, 3))
        c->repack_b = true;
}

void draw_choices(Draw *draw)
{
    static bool (*const draw_tile[])(Draw *, Tile *) = {
        [FAMILY_SM80] = draw_sm80,
        [FAMILY_SM90] = draw_sm90,
        [FAMILY_SM100] = draw_sm100,
    };
    Config *c = &draw->config;
    const Config problem = *c;
    Tile tile;
    do {
        *c = problem;
        c->swap_ab = one_in(draw, 3) || c->weight_only == true;
        if (has(draw, FEATURE_SPLIT_K))
            c->num_split_k = PICK(draw, 2, 2, 3, 4, 4, 5, 7, 8, 11, 16, 40);
        if (c->num_split_k > 1 && target_info(c->target)->largest_cluster > 1 && one_in(draw, 4))
            c->split_in_cluster = false;
    } while (!draw_tile[target_info(c->target)->family](draw, &tile) || !draw_pipeline(draw, tile));
    draw_order_and_overlap(draw);
    draw_memory_paths(draw, tile);
    draw_repacks(draw);
}

static bool is_accepted(const Config *config)
{
    Plan plan;
    return !plan_make(&plan, config, NULL, NULL);
}

/* A word that makes sense for some key, with no regard to which. */
static void write_wild_value(Draw *draw, Text *out)
{
    int sides = PICK(draw, 1, 1, 2, 3);
    int unit = PICK(draw, 1, 1, 8, 16, 64);
    for (int i = 0; i < sides; i++) {
        text_printf(out, "%s%d", i ? "x" : "", unit * between(draw, sides > 1, unit > 1 ? 8 : 4));
        unit = unit > 1 ? PICK(draw, 8, 16, 32, 64) : 1;
    }
}

static bool is_kernel_choice(Field field)
{
    return field_info[field].group == GROUP_CHOICE && field != FIELD_PLANNER &&
           field != FIELD_PRIORITIZE_COMPUTE_OVER_CTAS;
}

void draw_wild_choices(Draw *draw)
{
    enum { ATTEMPTS = 400, CHANGES = 6 };
    for (int attempt = 0, changes = 0; attempt < ATTEMPTS && changes < CHANGES; attempt++) {
        Config changed = draw->config;
        Field field = between(draw, 0, FIELD_COUNT - 1);
        while (!is_kernel_choice(field))
            field = between(draw, 0, FIELD_COUNT - 1);
        Text word = {0};
        text_printf(&word, "%s=", config_key(field));
        write_wild_value(draw, &word);
        if (one_in(draw, 2))
            changed.block_tile_shape.m = AUTO;
        /* Skipping the wait is right only if the caller knows that nothing is in flight. */
        if (!config_read_word(&changed, word.data, NULL) &&
            changed.pdl_level != PDL_NO_WAIT_AT_END && is_accepted(&changed)) {
            draw->config = changed;
            changes++;
        }
        text_free(&word);
    }
}

void draw_candidate(Draw *draw)
{
    static Config candidates[MOST_CANDIDATES];
    Config sized = draw->config;
    sized.m = (int)draw->spec.m;
    sized.n = (int)draw->spec.n;
    sized.k = (int)draw->spec.k;
    int count = plan_candidates(&sized, NULL, candidates, MOST_CANDIDATES);
    const Config *pick = count ? &candidates[between(draw, 0, count - 1)] : NULL;
    if (pick && is_accepted(pick))
        draw->config = *pick;
}
