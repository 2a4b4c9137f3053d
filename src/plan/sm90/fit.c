#include "src/plan/sm90/fit.h"

#include "src/plan/sm90/registers.h"

static bool fits_registers(const Workload *w, const Tiling *t)
{
    const Config *c = w->config;
    bool shares_warpgroup = w->token_copier || w->weight_copier || has_f32_blocks(w->p->a);
    int rows = t->tile[ROWS] / (t->ping_pong ? 1 : t->consumers);
    int for_stores = c->c_alignment < 16 && !t->swapped ? ROW_STORE_REGISTERS : 0;
    /* A swapped group needs more at an edge or in a gather. */
    bool is_awkward = w->token_copier || c->n % t->tile[ROWS];
    int for_groups = c->kind == KIND_GROUPED && t->swapped && is_awkward ? 32 : 0;
    /* An edge that may lie anywhere takes tests, and a second way out for whatever is computed. */
    bool is_plain = c->epilogue == EPILOGUE_NONE && !w->p->terms.vectors[0];
    bool is_ragged = c->n == AUTO || c->n % 8;
    int for_edges = !is_ragged ? 0 : w->p->terms.has_elements ? 40 : is_plain ? 0 : 16;
    return sm90_mma_fits(mma_width(w, t), t->consumers, MAX(c->ctas_per_sm, 1)) &&
           for_stores + for_groups + for_edges +
                   sm90_registers(w->p, t->swapped, rows, t->tile[COLUMNS], mma_width(w, t),
                                  t->defers) <=
               sm90_register_limit(t->consumers, MAX(c->ctas_per_sm, 1),
                                   shares_warpgroup ? 56 : 24);
}

static bool fits_ring(const Config *c, const Tiling *t)
{
    int k_tiles = MAX(c->num_pipeline_stages, MAX(3 * c->k_group_size, 3));
    int room = 208 * 1024 / MAX(c->ctas_per_sm, 1);
    return k_tiles * (t->tile[ROWS] + t->tile[COLUMNS]) * K_TILE_BYTES <= room;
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
    return mma_width(w, t) % 8 == 0 && fits_registers(w, t) && fits_ring(w->config, t);
}

void settle_deferral(const Workload *w, Tiling *t, bool one_wave)
{
    int asked = w->config->defer_stores;
    t->defers = asked != AUTO ? asked : !one_wave && !t->ping_pong && t->split == 1 && !w->promotes;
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
