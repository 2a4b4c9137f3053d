#include "src/plan/sm80/model.h"

#include <stdlib.h>

#include "src/plan/gemm/problem.h"

typedef struct {
    int rows, columns;
    bool swapped;
    int consumers, ctas_per_sm;
} WarpTiling;

static const WarpTiling tilings[] = {
    {128, 256, false, 2, 1}, {128, 128, false, 1, 2}, {128, 128, false, 2, 1},
    {64, 128, false, 1, 2},  {128, 128, true, 2, 1},  {64, 8, true, 1, 2},
    {64, 16, true, 1, 2},    {64, 32, true, 1, 2},    {64, 64, true, 1, 2},
    {64, 64, false, 1, 2},
};
static const int splits[] = {1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128};

typedef struct {
    const WarpTiling *tiling;
    int split;
    double clocks;
} Candidate;

/* Rates are for one SM and one clock. */
enum {
    ACC_A_CLOCK = 16, /* each over a whole K tile */
    MEMORY_BYTES_A_CLOCK = 12,
    CTA_BYTES_A_CLOCK = 24, /* that one CTA can keep coming */
    TILE_CLOCKS = 2000,     /* to fill the pipeline and to store */
    LAUNCH_CLOCKS = 4000,
};

static int tokens_of_one_gemm(const Config *c)
{
    enum { FEWEST = 8 };
    int m = CEIL_DIV(MIN(size_or_large(c->m), MAX_SIZE), MAX(c->num_experts, 1));
    /* Groups differ in size, so their mean says little. */
    return c->kind == KIND_GROUPED ? power_of_two_above(MAX(m, FEWEST))
                                   : ROUND_UP(steering_m(m), FEWEST);
}

int sm80_grain(const Config *c)
{
    /* Gates and ups that lie side by side in the tile, but not in memory, come one at a time. */
    if (c->gate_up_layout == LAYOUT_HALVES && !c->transpose_b && (c->n == AUTO || c->n % 16))
        return CEIL_DIV(type_bits(c->b_type), 8);
    return MIN(loaded_alignment(c, TENSOR_A), loaded_alignment(c, TENSOR_B));
}

static int tile_bytes(const Planning *p, const WarpTiling *t)
{
    return t->rows * (t->swapped ? weight_row_bytes(p) : K_TILE_BYTES) + t->columns * K_TILE_BYTES;
}

/* Narrow weights come in rows of 128 bytes all the same, unless many tokens leave no room. */
static int depth_of(const Planning *p, const WarpTiling *t)
{
    enum { LARGEST_STAGE = 16 << 10 };
    int k_tiles = K_TILE_BYTES / weight_row_bytes(p);
    while (k_tiles > 1 && k_tiles * tile_bytes(p, t) > LARGEST_STAGE)
        k_tiles /= 2;
    return k_tiles * k_tile_depth(p);
}

static double estimate(const Planning *p, const WarpTiling *t, int split)
{
    const Config *c = p->config;
    int sms = c->max_sms == AUTO ? p->options.device->sm_count : c->max_sms;
    int64_t m = tokens_of_one_gemm(c), n = size_or_large(c->n);
    int k_tiles = CEIL_DIV(size_or_large(c->k), k_tile_depth(p));
    int64_t gemms = c->kind == KIND_GROUPED ? c->num_experts : MAX(c->batch_size, 1);
    int64_t tiles = CEIL_DIV(m, t->swapped ? t->columns : t->rows) *
                    CEIL_DIV(n, t->swapped ? t->rows : t->columns);
    double ctas = MIN((double)tiles * (double)gemms * split, MAX_CLUSTERS);
    int each = CEIL_DIV((int)ctas, sms), own_k_tiles = CEIL_DIV(k_tiles, split);

    /* Every row costs issue slots, and narrow copies cost more. */
    int lines = t->rows + t->columns, grain = sm80_grain(c);
    double math = (double)t->rows * t->columns / ACC_A_CLOCK + lines * (1 + 16.0 / grain);
    double together = MIN(each, t->ctas_per_sm);
    if (together * t->consumers < 2)
        math *= 1.5; /* a scheduler's only warp cannot hide its own waits */
    double loads = tile_bytes(p, t) / (double)CTA_BYTES_A_CLOCK / together;
    double tile = own_k_tiles * MAX(math, loads) + TILE_CLOCKS / together;

    double bytes =
        ((double)m * K_TILE_BYTES + (double)n * weight_row_bytes(p)) * k_tiles * (double)gemms;
    double partials = split > 1 ? 2 * ctas * t->rows * t->columns * sizeof(float) : 0;
    double memory = 1.0 / sms / MEMORY_BYTES_A_CLOCK;
    double on_chip = each * tile, off_chip = bytes * memory;
    double overlapped = MAX(on_chip, off_chip) + MIN(on_chip, off_chip) / 4;
    return overlapped + partials * memory + (split > 1) * LAUNCH_CLOCKS;
}

static bool suits(const Planning *p, const WarpTiling *t)
{
    const Config *c = p->config;
    int stage = depth_of(p, t) / k_tile_depth(p) * tile_bytes(p, t);
    int stages = MAX(c->num_pipeline_stages, 2 * MAX(c->k_group_size, 1));
    /* Promotion needs registers for each sum, and loads below four bytes for each line. */
    bool is_cramped = (promotes_fp8(p) && t->rows * t->columns / t->consumers >= 128 * 128) ||
                      (sm80_grain(c) < 4 && (t->rows + t->columns) / t->consumers > 128);
    return allows_swap(p, t->swapped) && !is_cramped &&
           stages * stage * MAX(c->ctas_per_sm, t->ctas_per_sm) < p->target->shared_bytes;
}

static int by_clocks(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    if (a->clocks != b->clocks)
        return a->clocks < b->clocks ? -1 : 1;
    return a->tiling != b->tiling ? (int)(a->tiling - b->tiling) : a->split - b->split;
}

static int rank_candidates(const Planning *p, Candidate *out)
{
    const Config *c = p->config;
    bool may_split = c->num_split_k == AUTO && !p->options.no_workspace && !c->batch_invariant;
    int count = 0;
    for (const WarpTiling *t = tilings; t < tilings + COUNT_OF(tilings); t++)
        for (int i = 0; suits(p, t) && i < (may_split ? COUNT_OF(splits) : 1); i++) {
            int split = MAX(c->num_split_k, splits[i]);
            out[count++] = (Candidate){t, split, estimate(p, t, split)};
        }
    qsort(out, (size_t)count, sizeof *out, by_clocks);
    return count;
}

/* What does not depend on the tile. */
static Config plain_config(const Planning *p)
{
    Config c = *p->config;
    c.mma_shape = sm80_instruction(p);
    prefer(&c.block_swizzle_size, 8);
    if (target_has(p, HAS_PDL))
        prefer(&c.pdl_level, PDL_AT_END);
    return c;
}

static Config config_of(const Planning *p, const Candidate *candidate)
{
    const WarpTiling *t = candidate->tiling;
    Config c = plain_config(p);
    c.block_tile_shape = (Shape){t->rows, t->columns, depth_of(p, t)};
    c.swap_ab = t->swapped;
    c.num_split_k = candidate->split;
    prefer(&c.num_consumer, t->consumers);
    prefer(&c.ctas_per_sm, t->ctas_per_sm);
    return c;
}

int sm80_propose(const Planning *p, Config *out, int capacity)
{
    Candidate candidates[COUNT_OF(tilings) * COUNT_OF(splits)];
    int count = p->config->block_tile_shape.m == AUTO ? rank_candidates(p, candidates) : 0;
    count = MIN(count, capacity);
    for (int i = 0; i < count; i++)
        out[i] = config_of(p, &candidates[i]);
    if (count < capacity)
        out[count++] = plain_config(p);
    return count;
}
