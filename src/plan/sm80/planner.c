#include "src/plan/sm80/planner.h"
#include "src/plan/gemm/cp_async.h"
#include "src/plan/gemm/operands.h"
#include "src/plan/gemm/weight_only.h"
#include "src/plan/sm80/model.h"

enum {
    WORKING_REGISTERS = 56, /* for addresses, edges and the tile's place */
    MOST_FOR_COPIES = 48,
    MOST_FOR_FOUR_WARPS = 128 * 96, /* accumulators, unless num_consumer says otherwise */
    USUAL_STAGES = 4,
};

static Status select_instruction(Planning *p)
{
    const Config *c = p->config;
    Shape mma = sm80_instruction(p), asked = c->mma_shape;
    if (asked.m != mma.m || asked.n != mma.n || asked.k != mma.k)
        return REFUSE(p, FIELD_MMA_SHAPE,
                      "one mma.sync on %s is %dx%dx%d; try that, with block_tile_shape for the "
                      "tile",
                      type_name(c->a_type), mma.m, mma.n, mma.k);
    p->gemm->mma = mma;
    p->gemm->cta_group = 1;
    p->gemm->promotes = promotes_fp8(p);
    return SM100EMIT_OK;
}

/*
 * The squarest share reads the least shared memory, and the flattest widens no weight twice. A gate
 * and its up stay in one warp.
 */
static bool share_tile(Gemm *g, int warps, bool is_gated, bool is_widened)
{
    Sm80 *s = &g->sm80;
    int grain = is_gated && !g->swapped ? power_of_two_in(g->tile.n, 16) : g->mma.n;
    for (int down = 1; down <= warps; down *= 2) {
        int across = warps / down, rows = g->tile.m / down, columns = g->tile.n / across;
        if (rows > (is_widened ? MOST_WIDENED_BLOCKS * FRAGMENT_ROWS : MAX_WARP_ROWS) ||
            g->tile.m % (down * g->mma.m) || g->tile.n % (across * MAX(grain, g->mma.n)))
            continue;
        if (!s->rows || is_widened || rows + columns < s->rows + g->warps.columns) {
            s->rows = rows;
            g->warps.columns = columns;
        }
    }
    return s->rows;
}

static Status shape(Planning *p)
{
    Config *c = p->config;
    Gemm *g = p->gemm;
    TRY(select_instruction(p));

    int depth = allowed_depth(p, c->block_tile_shape.k);
    g->widening.chunk = p->b.widened ? 2 * g->mma.k : 0;
    settle_shape(p, FIELD_BLOCK_TILE_SHAPE, (Shape){128, 128, depth},
                 "the default beside a named mma_shape");
    g->tile = c->block_tile_shape;
    int64_t acc = (int64_t)g->tile.m * g->tile.n * (1 + g->promotes);
    if (sm80_grain(c) < 4 && g->tile.n % 32 == 0)
        acc *= 2; /* loads through registers take about as many */
    settle(p, FIELD_NUM_CONSUMER, acc > MOST_FOR_FOUR_WARPS ? 2 : 1,
           "groups of four warps that share the tile");
    if (!is_power_of_two(c->num_consumer))
        return REFUSE(p, FIELD_NUM_CONSUMER, "warps share a tile by halves; try 2 or 4");
    g->warps.count = g->warps.epilogue = c->num_consumer * WARPGROUP_WARPS;
    if (g->tile.k != depth ||
        !share_tile(g, g->warps.count, epilogue_is_gated(c->epilogue), p->b.widened))
        return REFUSE(p, FIELD_BLOCK_TILE_SHAPE,
                      "a tile is whole MMAs for %d warps, and %d deep (k_group_size joins tiles "
                      "along K); try %dx%dx%d",
                      g->warps.count, depth, ROUND_UP(g->tile.m, g->warps.count * g->mma.m),
                      ROUND_UP(g->tile.n, g->mma.n), depth);
    return SM100EMIT_OK;
}

/* Every warp copies, multiplies and stores. */
static Status roles(Planning *p)
{
    Gemm *g = p->gemm;
    const Sm80 *s = &g->sm80;
    int64_t acc = (int64_t)s->rows * g->warps.columns / WARP,
            fragments = (s->rows + g->warps.columns) / 4;
    int64_t needed = (1 + g->promotes) * acc + 2 * fragments + WORKING_REGISTERS;
    if (promotion_scales(g)) {
        plan_block_scales(g);
        needed += s->rows / 8 + g->warps.columns / 4;
    }
    if (widens(g))
        needed += s->rows / FRAGMENT_ROWS * widening_registers(p->b, g->widening.chunk, 0) +
                  g->tile.k / g->mma.k;
    int available = registers_each(g->warps.count, g->ctas_per_sm);
    if (needed > available)
        return REFUSE(p, FIELD_BLOCK_TILE_SHAPE,
                      "a thread would need %lld registers and can have %d; try a smaller tile%s",
                      (long long)needed, available,
                      g->ctas_per_sm > 1 ? ", or fewer ctas_per_sm" : "");
    if (p->config->num_pipeline_stages == g->k_group)
        return REFUSE(p, FIELD_NUM_PIPELINE_STAGES,
                      "one stage is filled while another is read; try %d", 2 * g->k_group);
    return plan_cp_async(p, g->warps.count, MIN(available - (int)needed, MOST_FOR_COPIES));
}

/* Small tiles need more stages to keep as many bytes on their way. */
static int pipeline_depth(const Planning *p)
{
    enum { IN_FLIGHT = 128 * 1024, MOST = 8 };
    const Gemm *g = p->gemm;
    int tiles = IN_FLIGHT / g->ctas_per_sm / g->pipeline.tile_bytes + 1;
    return MAX(MIN(tiles, MOST), USUAL_STAGES);
}

/* The reducing launch loads all slices of a subtile at once. */
static int subtile_width(const Planning *p)
{
    int ways = p->gemm->split.ways;
    return ways > 16 ? 8 : ways > 8 ? 16 : ways > 1 ? 32 : 64;
}

const FamilyPlanner sm80_planner = {
    .propose = sm80_propose,
    .shape = shape,
    .roles = roles,
    .pipeline_depth = pipeline_depth,
    .subtile_width = subtile_width,
};
