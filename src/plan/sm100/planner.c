#include "src/plan/sm100/planner.h"
#include "src/plan/gemm/cp_async.h"
#include "src/plan/gemm/operands.h"
#include "src/plan/gemm/tensor_map.h"
#include "src/plan/gemm/weight_only.h"
#include "src/plan/sm100/instruction.h"
#include "src/plan/sm100/rules.h"

enum {
    NAMES_BLOCKS_PTX = 88,
    USUAL_QUEUE = 2,
    USUAL_ACCUMULATORS = 2,
    OPERAND_QUEUE = 4, /* chunks of widened weights */
    FEWEST_COLUMNS = 32,
    NARROWEST_SUBTILE = 16,
    WORKING_REGISTERS = 36,
    PROMOTING_REGISTERS = 16,
    LEAN_COLUMNS = 96,
    LENDER_REGISTERS = 72,
    SCALE_REGISTERS = 24, /* of a cp.async thread, for the addresses of its scales */
    /* CTAs that take this much do not fit on an SM unless their TMEM does too. */
    SHARED_BYTES_A_COLUMN = 448,
};

/* block_tile_shape is what one CTA loads, and follows from the MMA. FP4 may give its K in bytes. */
static Status derive_tile(Planning *p)
{
    Config *c = p->config;
    Gemm *g = p->gemm;
    g->tile = (Shape){g->mma.m / g->cta_group, g->mma.n, allowed_depth(p, c->block_tile_shape.k)};
    Shape loaded = {g->tile.m, g->tile.n / g->cta_group, g->tile.k};
    settle_shape(p, FIELD_BLOCK_TILE_SHAPE, loaded, "one CTA's share of the MMA, 128 bytes deep");
    Shape asked = c->block_tile_shape;
    bool in_bytes = c->a_type == TYPE_E2M1 && asked.k == K_TILE_BYTES;
    if (asked.m != loaded.m || asked.n != loaded.n || (asked.k != loaded.k && !in_bytes))
        return REFUSE(p, FIELD_BLOCK_TILE_SHAPE,
                      "it follows from mma_shape and cta_group; try %dx%dx%d, or leave it out",
                      loaded.m, loaded.n, loaded.k);
    c->block_tile_shape = loaded;
    return SM100EMIT_OK;
}

static Status settle_launch_control(Planning *p)
{
    Config *c = p->config;
    if (c->max_sms != AUTO) {
        if (c->num_clc_pipeline_stages == 0)
            c->num_clc_pipeline_stages = AUTO;
        return not_applicable(p, FIELD_NUM_CLC_PIPELINE_STAGES, USUAL_QUEUE,
                              "under max_sms, each cluster has a fixed list of tiles");
    }
    bool splits = c->num_split_k > 1 || (c->cluster_shape.m != AUTO && c->cluster_shape.k > 1);
    settle(p, FIELD_NUM_CLC_PIPELINE_STAGES, splits ? 0 : USUAL_QUEUE,
           splits ? "a cluster can then add up its own slices of K"
                  : "running clusters take over unstarted ones");
    p->gemm->sm100.replies.depth = c->num_clc_pipeline_stages;
    return SM100EMIT_OK;
}

static Status shape(Planning *p)
{
    Gemm *g = p->gemm;
    Sm100 *s = &g->sm100;
    TRY(sm100_select_instruction(p));
    TRY(derive_tile(p));

    s->folded = g->cta_group == 2 && g->tile.m < TMEM_LANES;
    g->warps.columns = s->folded ? g->tile.n / 2 : g->tile.n;
    g->promotes = has_f32_blocks(p->a);
    g->widening.chunk = p->b.widened ? WIDEST_CHUNK : 0;
    s->operands.depth = p->b.widened ? OPERAND_QUEUE : 0;
    if (is_microscaled(p->a)) {
        s->counts_scales = p->target->ptx_version < NAMES_BLOCKS_PTX;
        s->chunks_deep = g->tile.k / g->op->scale_block / CHUNK_SCALES;
        s->chunks_abreast = 1 + CEIL_DIV(g->tile.n, CHUNK_ROWS);
    }
    /* A warp for each 16 lanes that the accumulator fills. */
    g->warps.epilogue = (s->folded ? TMEM_LANES : g->tile.m) / FRAGMENT_ROWS;
    return settle_launch_control(p);
}

static void reserve_queue(Gemm *g, Queue *queue, int full_arrivals, int empty_arrivals)
{
    queue->full = reserve_shared(g, queue->depth * BARRIER_BYTES, BARRIER_BYTES);
    queue->empty = reserve_shared(g, queue->depth * BARRIER_BYTES, BARRIER_BYTES);
    queue->full_arrivals = full_arrivals;
    queue->empty_arrivals = empty_arrivals;
}

static int allocation_for(int columns)
{
    return power_of_two_above(MAX(columns, FEWEST_COLUMNS));
}

static Status plan_tmem(Planning *p)
{
    Config *c = p->config;
    Gemm *g = p->gemm;
    Sm100 *s = &g->sm100;
    int room = TMEM_COLUMNS / (allocation_for(FEWEST_COLUMNS * g->ctas_per_sm) / FEWEST_COLUMNS);
    int beside = s->chunks_deep * s->chunks_abreast * CHUNK_COLUMNS +
                 s->operands.depth * g->widening.chunk / 2;
    int fit = MAX(room - beside, 0) / g->warps.columns;
    if (!fit)
        return REFUSE(p, FIELD_CTAS_PER_SM,
                      "each would need %d columns of TMEM and can have %d; try fewer, or "
                      "a smaller N",
                      g->warps.columns + beside, room);
    settle(p, FIELD_NUM_ACCUM_PIPELINE_STAGES, MIN(fit, widens(g) ? 1 : USUAL_ACCUMULATORS),
           widens(g) ? "the warps that empty it also widen the weights"
                     : "two if they fit, so that MMAs overlap the epilogue");

    bool needs_only_one = g->schedule.kind == ONE_TILE && !g->promotes;
    s->accumulators.depth = needs_only_one ? 1 : c->num_accum_pipeline_stages;
    if (s->accumulators.depth > fit)
        return REFUSE(p, FIELD_NUM_ACCUM_PIPELINE_STAGES,
                      "at %d columns each, TMEM has room for %d%s; try that", g->warps.columns, fit,
                      widens(g) ? " beside the weights"
                      : beside  ? " beside the scales"
                                : "");
    s->columns = allocation_for(s->accumulators.depth * g->warps.columns + beside);
    /* Clusters that each hold some SMs' columns and wait for the others' would wait for ever. */
    if (cluster_size(g) > 1)
        g->pipeline.least_shared_bytes = s->columns * SHARED_BYTES_A_COLUMN;
    s->address = reserve_shared(g, sizeof(uint32_t), sizeof(uint32_t));
    reserve_queue(g, &s->accumulators, 1, g->cta_group * g->warps.epilogue);
    reserve_queue(g, &s->operands, g->warps.epilogue, 1);
    return SM100EMIT_OK;
}

/* Every thread that walks the tiles reads each reply, and then tells the first CTA. */
static void plan_launch_control(Gemm *g)
{
    Sm100 *s = &g->sm100;
    int in_each_cta = g->warps.epilogue * WARP + g->warps.producer_threads;
    int mma_threads = cluster_size(g) / (s->relays ? 1 : g->cta_group) * WARP;
    s->scheduler_warp = s->mma_warp + 1;
    s->reply_buffer = reserve_shared(g, s->replies.depth * REPLY_BYTES, REPLY_BYTES);
    s->wanted = reserve_shared(g, BARRIER_BYTES, BARRIER_BYTES);
    reserve_queue(g, &s->replies, 1, cluster_size(g) * in_each_cta + mma_threads + 1);
}

/*
 * TMA brings whole blocks of 128 rows, and an MMA can begin only at a block or in its middle. It
 * would also bring the padding along K, where a NaN spoils the accumulators even times zero.
 */
static bool loads_chunks(const Planning *p)
{
    const Gemm *g = p->gemm;
    const Operand *tokens = &g->operands[token_side(g)], *weights = &g->operands[weight_side(g)];
    int k = p->config->k;
    return p->a.tiled && g->tile.n % (CHUNK_ROWS / 2) == 0 && k != AUTO &&
           CEIL_DIV(k, g->op->scale_block) % CHUNK_SCALES == 0 && !weights->reordered &&
           !tokens->gathered && !g->schedule.groups;
}

static int cp_async_warps(const Gemm *g)
{
    const Operand *rows = &g->operands[ROWS], *columns = &g->operands[COLUMNS];
    if (uses_cp_async(g) || (g->op->scale_block && !g->sm100.loads_chunks))
        return CHUNK_ROWS / WARP;
    /* A peer that has nothing to load must still arrive somewhere, or the pipeline could lap it. */
    bool may_be_idle = rows->senders < rows->sharers && columns->senders < columns->sharers;
    return stages_scales(g) || (g->cta_group == 2 && may_be_idle);
}

static int warp_count(const Gemm *g)
{
    return g->warps.epilogue + MAX(cp_async_warps(g), 1) + 1 + (g->sm100.replies.depth > 0);
}

/* For a wide tile, the other roles' warpgroups give up registers to the epilogue's two. */
static bool lends_registers(const Gemm *g)
{
    return g->promotes && g->warps.columns > LEAN_COLUMNS && g->ctas_per_sm == 1 &&
           g->warps.epilogue == 2 * WARPGROUP_WARPS;
}

/* Of an epilogue thread. */
static int thread_registers(const Gemm *g)
{
    int even_share = registers_each(warp_count(g), g->ctas_per_sm);
    int lenders = lends_registers(g) ? CEIL_DIV(warp_count(g), WARPGROUP_WARPS) - 2 : 0;
    return even_share + lenders * (even_share - LENDER_REGISTERS) / 16 * 8;
}

/* What an epilogue thread needs for subtiles of this width. */
static int epilogue_registers(const Planning *p, int width)
{
    const Gemm *g = p->gemm;
    int terms = p->terms.vectors + 2 * (p->terms.late_vectors + p->terms.has_elements);
    int acc = g->promotes ? g->warps.columns + 2 * PROMOTING_REGISTERS : width;
    int addresses = g->swapped ? 2 + 2 * p->terms.has_elements : 0;
    int widening = widens(g) ? widening_registers(p->b, 0, 0) : 0;
    return WORKING_REGISTERS + widening + acc / 2 + (terms + addresses) * width / 4;
}

static Status check_registers(const Planning *p)
{
    const Gemm *g = p->gemm;
    int needed = epilogue_registers(p, g->epilogue.subtile.width), each = thread_registers(g);
    if (needed <= each)
        return SM100EMIT_OK;
    Field why = g->ctas_per_sm > 1 ? FIELD_CTAS_PER_SM : FIELD_MMA_SHAPE;
    if (epilogue_registers(p, NARROWEST_SUBTILE) <= each)
        why = FIELD_OUTPUT_TILE_SHAPE;
    return REFUSE(p, why, "an epilogue thread would need %d registers and can have %d; try less",
                  needed, each);
}

static void plan_scales(Gemm *g)
{
    Sm100 *s = &g->sm100;
    if (g->promotes) {
        plan_block_scales(g);
        g->pipeline.empty_arrivals += g->warps.epilogue;
    } else if (widens(g)) {
        g->pipeline.empty_arrivals += g->warps.epilogue;
    } else if (g->op->scale_block) {
        g->pipeline.scale_bytes = s->chunks_deep * s->chunks_abreast * CHUNK_BYTES;
        g->pipeline.tma_bytes += s->loads_chunks ? g->pipeline.scale_bytes : 0;
    }
}

static Status roles(Planning *p)
{
    Gemm *g = p->gemm;
    Sm100 *s = &g->sm100;
    int cp_async = cp_async_warps(g);
    TRY(check_registers(p));
    if (widens(g) && g->operands[ROWS].sharers > 1)
        return REFUSE(p, FIELD_CLUSTER_SHAPE, "each CTA widens weights of its own; try %dx1x1",
                      g->cluster.m);
    s->relays = g->cta_group == 2 && cp_async;
    g->warps.producer_threads = MAX(cp_async, 1) * WARP; /* a whole warp's loop assembles shorter */
    g->pipeline.released_by_commit = true;
    g->pipeline.full_arrivals = 1 + s->relays;
    g->pipeline.empty_arrivals = g->pipeline.sharer_arrivals = 1;
    plan_scales(g);

    g->warps.producer = g->warps.epilogue;
    g->warps.count = warp_count(g);
    s->mma_warp = g->warps.producer + MAX(cp_async, 1);
    if (lends_registers(g)) {
        g->warps.count = ROUND_UP(g->warps.count, WARPGROUP_WARPS);
        g->warps.epilogue_registers = thread_registers(g);
        g->warps.other_registers = LENDER_REGISTERS;
    }
    int spare = (g->warps.other_registers ? g->warps.other_registers : thread_registers(g)) -
                CP_ASYNC_REGISTERS - (g->pipeline.scale_bytes ? SCALE_REGISTERS : 0);
    if (cp_async)
        TRY(plan_cp_async(p, cp_async, MAX(spare, 0)));
    if (s->replies.depth)
        plan_launch_control(g);
    return plan_tmem(p);
}

/* Modular's formula. It charges for staging buffers whichever path the stores take. */
static int pipeline_depth(const Planning *p)
{
    const Config *c = p->config;
    const Gemm *g = p->gemm;
    int bytes = type_bits(c->c_type) / 8;
    int subtile = c->output_tile_shape.m * c->output_tile_shape.n * bytes;
    int fixed = 2 * subtile + 12 + 160 * g->sm100.replies.depth + 16 * c->num_accum_pipeline_stages;
    if (g->epilogue.pair_distance && g->epilogue.path == STORE_TMA)
        fixed += subtile + (c->use_bias ? 2 * along(g->tile, weight_side(g)) * bytes + 32 : 0);
    return (p->target->shared_bytes - fixed) / (g->pipeline.tile_bytes + 2 * BARRIER_BYTES);
}

static int subtile_width(const Planning *p)
{
    const Gemm *g = p->gemm;
    p->gemm->sm100.loads_chunks = loads_chunks(p); /* it decides the warps and their registers */
    int width = power_of_two_in(g->warps.columns, g->swapped ? 32 : 64);
    while (width > NARROWEST_SUBTILE && epilogue_registers(p, width) > thread_registers(g))
        width /= 2;
    return width;
}

/* For each side, a map whose box is so many blocks of 128 rows of its tiled scale factors. */
static void parameters(Planning *p, Launch *launch)
{
    const Gemm *g = p->gemm;
    for (Side side = 0; side < SIDES && g->sm100.loads_chunks; side++) {
        Tensor scales = g->operands[side].scales;
        bool is_a = side == token_side(g);
        Formula deep = f_cdiv_int(p, argument(p, ARG_K), CHUNK_SCALES * g->op->scale_block);
        Formula down = f_cdiv_int(p, argument(p, is_a ? ARG_M : ARG_N), CHUNK_ROWS);
        TensorMap map = {TYPE_F32, .address = tensor_arg(p, scales, PART_DATA),
                         .l2_promotion = 256};
        add_side(p, &map, f_int(p, CHUNK_ROWS), 0, CHUNK_ROWS); /* a row's word at a time */
        add_side(p, &map, deep, f_int(p, CHUNK_BYTES), g->sm100.chunks_deep);
        add_side(p, &map, down, f_mul_int(p, deep, CHUNK_BYTES),
                 side == ROWS ? 1 : g->sm100.chunks_abreast - 1);
        Formula step = add_batches(p, &map, scales, TYPE_UE8M0);
        contract_add_map(p->contract, launch, is_a ? "scale_a_map" : "scale_b_map", &map);
        pass_param(p, launch, is_a ? "scale_a_batch_step" : "scale_b_batch_step", PARAM_S32, step);
    }
}

const FamilyPlanner sm100_planner = {
    .propose = sm100_propose,
    .explore = sm100_explore,
    .shape = shape,
    .roles = roles,
    .pipeline_depth = pipeline_depth,
    .subtile_width = subtile_width,
    .parameters = parameters,
};
