#include "src/plan/gemm/operands.h"
#include "src/plan/gemm/problem.h"

enum { MAX_BOX_SIDE = 256, SWIZZLE_LINES = 8, FEW_ROWS = 32 };

/*
 * With gates and ups in blocks of eight, a thread holds both, and its outputs lie as a plain
 * GEMM's do. Pairs suit any size, but their outputs leave one at a time.
 */
static Status order_gates(Planning *p)
{
    const Config *c = p->config;
    Gemm *g = p->gemm;
    int rows = g->swapped ? g->tile.m : g->tile.n / g->cta_group;
    bool tile_suits = rows % 16 == 0;
    if (c->gate_up_layout == LAYOUT_BLOCKS8 && !tile_suits)
        return REFUSE(p, FIELD_MMA_SHAPE,
                      "weights in blocks8 need N to be a multiple of %d; try %d, or swapAB",
                      16 * g->cta_group, ROUND_UP(g->mma.n, 16 * g->cta_group));

    bool whole_blocks = c->n != AUTO && c->n % 16 == 0;
    bool can_reorder = c->transpose_b || c->gate_up_layout == LAYOUT_HALVES;
    /* Block scales stay with the rows' order in memory, where the tile can keep it. */
    bool keeps_pairs = c->gate_up_layout == LAYOUT_PAIRS && is_microscaled(p->b);
    bool narrow_subtile =
        !g->swapped && c->output_tile_shape.m != AUTO && c->output_tile_shape.n % 16;
    bool blocks = tile_suits && whole_blocks && can_reorder && !keeps_pairs && !narrow_subtile;
    g->epilogue.pair_distance = blocks || c->gate_up_layout == LAYOUT_BLOCKS8 ? 8 : 1;
    g->epilogue.halves_outputs = true;
    g->operands[weight_side(g)].reordered =
        c->gate_up_layout != (g->epilogue.pair_distance == 8 ? LAYOUT_BLOCKS8 : LAYOUT_PAIRS);
    return SM100EMIT_OK;
}

static Status lay_out(Planning *p, Side side)
{
    Field field = side == ROWS ? FIELD_A_SWIZZLE : FIELD_B_SWIZZLE;
    const int *swizzle = FIELD_IN(p->config, field);
    Gemm *g = p->gemm;
    Operand *o = &g->operands[side];
    int bytes = bits_of(o) / 8;
    o->rows = side == ROWS ? g->tile.m : g->tile.n / g->cta_group;
    o->row_bytes = (int)stored_length(o->format.type, g->tile.k) * bits_of(o) / 8;
    if (o->k_major) {
        int widest = power_of_two_in(o->row_bytes, K_TILE_BYTES);
        settle(p, field, widest, "the whole row of a K tile");
        if (*swizzle > widest)
            return REFUSE(p, field, "a K tile has %d bytes of a row; try %d", o->row_bytes, widest);
        o->panels = o->row_bytes / *swizzle;
        o->lines = o->rows;
    } else {
        /* Each MMA's rows begin a panel. A last panel that is too wide loads rows to spare. */
        int per_mma = along(g->mma, side) / g->cta_group;
        int panel_rows = g->op->descriptor_version == NO_DESCRIPTORS ? o->rows : per_mma;
        int widest = MAX(power_of_two_in((int64_t)panel_rows * bytes, 128), 32);
        settle(p, field, widest, "the widest that divides one MMA's rows");
        if (panel_rows < o->rows && panel_rows * bytes % *swizzle)
            return REFUSE(p, field,
                          "this operand's rows are contiguous, so the swizzle must divide one "
                          "MMA's %d bytes; try a smaller one, or one MMA a tile",
                          panel_rows * bytes);
        o->panels = CEIL_DIV(o->rows * bytes, *swizzle);
        o->lines = g->tile.k;
    }
    o->swizzle = *swizzle;
    o->offset = g->pipeline.tile_bytes;
    o->bytes = o->panels * o->lines * o->swizzle;
    g->pipeline.tile_bytes += o->bytes;
    return SM100EMIT_OK;
}

/* A box holds whole swizzle patterns, and whole blocks of gates with their ups. */
static void share_out(const Planning *p, Side side)
{
    Gemm *g = p->gemm;
    Operand *o = &g->operands[side];
    int grain = MAX(SWIZZLE_LINES, o->reordered ? 2 * g->epilogue.pair_distance : 0);
    o->sharers = side == ROWS ? g->cluster.n : g->cluster.m / g->cta_group;
    o->senders = p->config->partitioned_multicast ? o->sharers : 1;
    while (o->lines % (o->senders * grain))
        o->senders--;
    int share = o->lines / o->senders;
    o->elastic = g->schedule.elastic && side == token_side(g);
    o->sent_lines = share;
    if (p->family->has_edge_maps && o->tensor == TENSOR_B && o->k_major && o->senders == 1 &&
        !o->reordered && !o->in_parts && !o->format.widened && p->config->n > 0)
        o->sent_lines = share = MIN(share, ROUND_UP(p->config->n, grain));
    o->box_lines = MIN(share, o->elastic ? ELASTIC_BOX : MAX_BOX_SIDE);
    while (share % o->box_lines || (o->in_parts && parts_grain(p->config) % o->box_lines))
        o->box_lines -= grain;
    g->pipeline.tma_bytes += o->bytes / o->lines * o->sent_lines * o->senders;
    bool is_deep = side == token_side(g) && o->k_major && o->row_bytes > K_TILE_BYTES;
    o->box_spans_panels = is_deep && o->box_lines == o->lines && p->config->k != AUTO &&
                          p->config->k * (int64_t)bits_of(o) / 8 % o->swizzle == 0;
    o->has_edge_map = p->family->has_edge_maps && side == token_side(g) && !has_inner_edges(g) &&
                      o->k_major && o->rows > FEW_ROWS && o->box_lines == share &&
                      !o->box_spans_panels;
}

Status resolve_operands(Planning *p)
{
    Config *c = p->config;
    Gemm *g = p->gemm;
    Operand *tokens = &g->operands[token_side(g)], *weights = &g->operands[weight_side(g)];
    settle(p, FIELD_PARTITIONED_MULTICAST, true, "all CTAs share the work");
    settle(p, FIELD_EVICT_WEIGHTS, false, "other tiles may read them again");

    *tokens = (Operand){TENSOR_A, TENSOR_SCALE_A, p->a, .k_major = !c->transpose_a};
    *weights = (Operand){TENSOR_B, TENSOR_SCALE_B, p->b, .k_major = c->transpose_b};
    tokens->gathered = p->bindings[TENSOR_ARG(TENSOR_ROW_INDEX, PART_DATA)] != UNBOUND;
    weights->evict_first = c->evict_weights;
    if (epilogue_is_gated(c->epilogue))
        TRY(order_gates(p));
    g->parts = parts_of(c, c->n);
    bool by_tma = target_has(p, HAS_TMA) && !needs_cp_async(p, TENSOR_B);
    weights->joined = g->parts.count > 1 && weights->reordered && by_tma;
    weights->in_parts = g->parts.count > 1 && !weights->joined;

    for (Side side = 0; side < SIDES; side++) {
        Operand *o = &g->operands[side];
        TRY(lay_out(p, side));
        o->alignment = loaded_alignment(c, o->tensor);
        o->sharers = 1;
        if (o == tokens && c->norm_in_loads == true)
            o->loader = LOADER_NORM;
        else if (!target_has(p, HAS_TMA) || needs_cp_async(p, o->tensor))
            o->loader = LOADER_CP_ASYNC;
        else
            share_out(p, side);
    }
    return SM100EMIT_OK;
}

void plan_block_scales(Gemm *g)
{
    /* Reordered gates and ups alternate between blocks that may lie far apart. */
    const Operand *o = &g->operands[weight_side(g)];
    int weights = along(g->tile, weight_side(g));
    g->pipeline.scale_rows =
        o->reordered ? g->epilogue.pair_distance : power_of_two_in(weights, o->format.block_rows);
    int count = along(g->tile, token_side(g)) + weights / g->pipeline.scale_rows;
    g->pipeline.scale_bytes = ROUND_UP(count * (int)sizeof(float), 16);
}
