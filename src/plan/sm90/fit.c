#include "src/plan/sm90/fit.h"
#include "src/plan/gemm/weight_only.h"

enum { WORKING_REGISTERS = 32 }; /* beside its accumulators */

int sm90_registers(const Planning *p, bool swapped, int consumer_rows, int columns, int mma_columns,
                   bool defers)
{
    const Config *c = p->config;
    bool has_elements = p->terms.has_elements;
    int acc = consumer_rows / WGMMA_ROWS * columns / 2;
    int partial = promotes_fp8(p) ? mma_columns / 2 : 0;
    int held = acc * type_bits(c->c_type) / (epilogue_is_gated(c->epilogue) ? 64 : 32);
    /* Along the columns, block scales vary with each token, and with weights now and then. */
    bool few_scales = columns % 32 == 0 && !epilogue_is_gated(c->epilogue);
    if (has_f32_blocks(p->a) && (swapped || !few_scales))
        partial += mma_columns / 4;
    /* The epilogue's loads take over the registers that the main loop has finished with. */
    int loaded = 16 * (p->terms.vectors + (has_elements && !defers));
    if (c->atomics) /* each token has a weight and an address of its own */
        acc += swapped ? 72 : 40;
    if (defers && has_elements) /* which waits in the registers of the held outputs */
        return acc + held + MAX(partial, 2 * loaded) + WORKING_REGISTERS;
    return acc + MAX(partial + (defers ? held : 0), loaded) + WORKING_REGISTERS;
}

/* A stage has an even number of chunks, so that they can take turns in two sets of registers. */
int sm90_chunk(int depth, int consumer_rows)
{
    return MIN(depth / 2, WIDEST_CHUNK / (consumer_rows > WGMMA_ROWS ? 2 : 1));
}

int sm90_widening_registers(const Planning *p, int depth, int consumer_rows)
{
    int each = p->b.widened ? widening_registers(p->b, sm90_chunk(depth, consumer_rows), 2) : 0;
    return MAX(consumer_rows / WGMMA_ROWS * each - WORKING_REGISTERS * 3 / 4,
               0); /* the epilogue's */
}

/* ptxas wants each MMA to fit in the registers that a thread has before setmaxnreg. */
bool sm90_mma_fits(int mma_columns, int consumers, int ctas_per_sm)
{
    int at_entry = registers_each((consumers + 1) * WARPGROUP_WARPS, ctas_per_sm);
    return mma_columns / 2 + WORKING_REGISTERS <= at_entry;
}

int sm90_register_limit(int consumers, int ctas_per_sm, int producer_registers)
{
    int groups = consumers + 1, each = registers_each(groups * WARPGROUP_WARPS, ctas_per_sm);
    return MIN((each / 8 * 8 * groups - producer_registers) / consumers / 8 * 8, 256);
}

int depth_of(const Workload *w, const Tiling *t)
{
    return MAX(t->depth, k_tile_depth(w->p));
}

static bool fits_registers(const Workload *w, const Tiling *t)
{
    const Config *c = w->config;
    bool shares_warpgroup = w->copies_tokens || w->copies_weights || has_f32_blocks(w->p->a) ||
                            widens_with_scales(w->p->b);
    int rows = t->tile[ROWS] / sharing_consumers(t);
    int for_stores = c->c_alignment < 16 && !t->swapped ? ROW_STORE_REGISTERS : 0;
    /* A swapped group needs more at an edge or in a gather. */
    bool is_awkward = w->copies_tokens || c->n % t->tile[ROWS];
    int for_groups = c->kind == KIND_GROUPED && t->swapped && is_awkward ? 32 : 0;
    /* An edge that may lie anywhere takes tests, and a second way out for whatever is computed. */
    bool is_plain = c->epilogue == EPILOGUE_NONE && !w->p->terms.vectors;
    bool is_ragged = c->n == AUTO || c->n % 8;
    int for_edges = !is_ragged ? 0 : w->p->terms.has_elements ? 40 : is_plain ? 0 : 16;
    /* Widening borrows the epilogue's registers, which these cases cannot spare. */
    bool is_crowded = w->gated && t->consumers > 2 && t->depth > k_tile_depth(w->p);
    int for_widening = !w->widens ? 0 : t->defers && is_ragged ? 32 : is_crowded ? 8 : 0;
    return sm90_mma_fits(mma_width(w, t), t->consumers, ctas_per_sm_of(w, t)) &&
           for_stores + for_groups + for_edges + for_widening +
                   sm90_widening_registers(w->p, depth_of(w, t), rows) +
                   sm90_registers(w->p, t->swapped, rows, t->tile[COLUMNS], mma_width(w, t),
                                  t->defers) <=
               sm90_register_limit(t->consumers, ctas_per_sm_of(w, t), shares_warpgroup ? 56 : 24);
}

int k_tile_bytes(const Workload *w, const Tiling *t)
{
    int weights = t->tile[t->swapped ? ROWS : COLUMNS],
        tokens = t->tile[t->swapped ? COLUMNS : ROWS];
    return depth_of(w, t) / k_tile_depth(w->p) *
           (weights * weight_row_bytes(w->p) + tokens * K_TILE_BYTES);
}

static bool fits_pipeline(const Workload *w, const Tiling *t)
{
    const Config *c = w->config;
    int k_tiles = MAX(c->num_pipeline_stages, 3 * MAX(c->k_group_size, 1 + t->in_teams));
    int room = 208 * 1024 / ctas_per_sm_of(w, t);
    return k_tiles * k_tile_bytes(w, t) <= room;
}

int width_grain(const Workload *w, const Tiling *t)
{
    const Config *c = w->config;
    bool k_major = t->swapped ? !c->transpose_a : c->transpose_b;
    int extent = t->swapped ? w->tokens : w->weights;
    if (t->elastic)
        return ELASTIC_BOX;
    if (!k_major) /* narrow panels take many loads */
        return extent > 32 ? 64 : 16;
    bool has_small_boxes = c->b_part2_rows != AUTO && !w->gated; /* which no part's end may cut */
    if (!t->swapped && (has_f32_blocks(w->p->a) || has_small_boxes))
        return 32;
    return w->gated && !t->swapped ? 16 : 8;
}

bool tiling_fits(const Workload *w, const Tiling *t)
{
    bool holds_tokens =
        t->consumers == 1 && sm90_norm_holds(w->config, t->swapped, t->tile[COLUMNS], t->split);
    if (w->config->norm_in_loads == true && !holds_tokens)
        return false;
    if (t->elastic && mma_width(w, t) != t->tile[COLUMNS])
        return false;
    return mma_width(w, t) % 8 == 0 && fits_registers(w, t) && fits_pipeline(w, t);
}

void settle_deferral(const Workload *w, Tiling *t, bool one_wave)
{
    int asked = w->config->defer_stores;
    t->defers = asked != AUTO
                    ? asked
                    : !one_wave && !t->ping_pong && t->split == 1 && !w->promotes && !t->in_teams;
    if (t->defers && asked == AUTO && !fits_registers(w, t))
        t->defers = false;
}

int widest_of(const Workload *w, Tiling t)
{
    if (w->config->block_tile_shape.m != AUTO)
        return w->config->block_tile_shape.n;
    int grain = width_grain(w, &t);
    t.tile[COLUMNS] = 256;
    while (t.tile[COLUMNS] > grain && !tiling_fits(w, &t))
        t.tile[COLUMNS] -= grain;
    return t.tile[COLUMNS];
}
