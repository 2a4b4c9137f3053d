#include "src/plan/gemm/epilogue.h"
#include "src/plan/gemm/problem.h"

enum { WIDEST_SUBTILE = 64, WIDEST_STAGED_ROW = 128, TMA_GRAIN = 16 };

static StoreBox store_box(const Gemm *g, int width)
{
    int store_warps = g->epilogue.store_warps;
    StoreBox box = {
        .width = width,
        .tokens = g->swapped && store_warps == 1 ? width : FRAGMENT_ROWS,
        .features = (g->swapped ? store_warps * FRAGMENT_ROWS : width) / halving(g),
    };
    int row_bytes = box.features * type_bits(g->c.type) / 8;
    box.swizzle = row_bytes >= 32 && is_power_of_two(row_bytes) ? row_bytes : 0;
    return box;
}

static bool has_ragged_rows(const Config *c)
{
    int piece = TMA_GRAIN * 8 / type_bits(c->c_type) * (epilogue_is_gated(c->epilogue) ? 2 : 1);
    return c->n == AUTO ? c->gate_up_layout != LAYOUT_BLOCKS8 : c->n % piece != 0;
}

bool can_pool_stores(const Config *c)
{
    int row_bytes = WARPGROUP_WARPS * FRAGMENT_ROWS * type_bits(c->c_type) /
                    (epilogue_is_gated(c->epilogue) ? 16 : 8);
    return row_bytes <= WIDEST_STAGED_ROW && !has_ragged_rows(c);
}

/* A warpgroup's warps hold neighbouring rows, and each then stores 16 of the subtile's tokens. */
static int count_store_warps(const Planning *p, int width)
{
    const Gemm *g = p->gemm;
    bool in_subtile = g->swapped && g->split.ways == 1;
    bool divides = width % FRAGMENT_ROWS == 0 && g->tile.n % FRAGMENT_ROWS == 0;
    return in_subtile && divides && can_pool_stores(p->config) ? MAX(p->family->store_warps, 1) : 1;
}

/* Why TMA cannot store these boxes, or NULL. */
static const char *tma_obstacle(const Planning *p)
{
    const Gemm *g = p->gemm;
    int bytes = type_bits(g->c.type) / 8;
    if (!target_has(p, HAS_TMA))
        return "this target's kernel uses no TMA";
    if (g->epilogue.scatters)
        return "atomics add from registers";
    if (p->config->c_alignment < TMA_GRAIN)
        return "TMA needs an output that is aligned to 16 bytes";
    if (g->epilogue.subtile.features * bytes > WIDEST_STAGED_ROW)
        return "TMA stores at most 128 bytes of a row in one subtile";
    bool tail_suits = !g->epilogue.tail.width || g->epilogue.tail.features * bytes % TMA_GRAIN == 0;
    if (g->epilogue.subtile.features * bytes % TMA_GRAIN || !tail_suits)
        return "TMA needs 16 bytes of a row in each subtile, and this tile's subtiles have fewer";
    return NULL;
}

/* output_tile_shape is one subtile as (height, width), turned round when A and B are swapped. */
static Status resolve_subtile(Planning *p)
{
    Config *c = p->config;
    Gemm *g = p->gemm;
    int span = g->warps.columns, height = g->cta_group == 2 ? 128 : g->tile.m;
    int grain = g->epilogue.pair_distance == 8 && !g->swapped ? 16 : 8;
    bool must_divide = g->split.ways > 1;

    int width = MIN(p->family->subtile_width(p), span);
    if (c->c_type == TYPE_F32 && !g->swapped && !g->epilogue.halves_outputs)
        width = MIN(width, WIDEST_STAGED_ROW / 4);
    if (must_divide)
        width = power_of_two_in(span, MAX(power_of_two_in(width, WIDEST_SUBTILE), grain));
    settle_shape(p, FIELD_OUTPUT_TILE_SHAPE,
                 g->swapped ? (Shape){width, height, 1} : (Shape){height, width, 1},
                 "one subtile of the epilogue");

    Shape asked = c->output_tile_shape;
    int asked_width = g->swapped ? asked.m : asked.n;
    if ((g->swapped ? asked.n : asked.m) != height || asked_width % grain ||
        asked_width > MIN(span, WIDEST_SUBTILE) || (must_divide && span % asked_width))
        return REFUSE(p, FIELD_OUTPUT_TILE_SHAPE,
                      "a subtile is %d high and a multiple of %d wide, up to %d%s; try %dx%d",
                      height, grain, MIN(span, WIDEST_SUBTILE),
                      must_divide ? ", and under split-K it divides the tile" : "",
                      g->swapped ? width : height, g->swapped ? height : width);
    g->epilogue.store_warps = count_store_warps(p, asked_width);
    g->epilogue.subtile = store_box(g, asked_width);
    g->epilogue.tail = store_box(g, span % asked_width);
    return SM100EMIT_OK;
}

static void reserve_staging(Planning *p)
{
    Gemm *g = p->gemm;
    EpiloguePlan *ep = &g->epilogue;
    int tokens = g->swapped ? ep->subtile.width : FRAGMENT_ROWS,
        buffer_sets = g->warps.epilogue / ep->store_warps;
    int bytes = tokens * ep->subtile.features * type_bits(g->c.type) / 8;
    int pattern = MAX(8 * MAX(ep->subtile.swizzle, ep->tail.swizzle), 128);
    int subtiles = g->tile.m / FRAGMENT_ROWS * CEIL_DIV(g->tile.n, ep->subtile.width);
    /* Deferred subtiles are a K tile apart, which is time enough for the last one to leave. */
    bool back_to_back = subtiles > g->warps.epilogue && p->config->defer_stores != true;
    ep->buffers = back_to_back ? 2 : 1;
    ep->staging_bytes = ROUND_UP(bytes, pattern);
    ep->staging = reserve_shared(g, buffer_sets * ep->buffers * ep->staging_bytes, pattern);
}

Status resolve_epilogue(Planning *p)
{
    Config *c = p->config;
    Gemm *g = p->gemm;
    EpiloguePlan *ep = &g->epilogue;
    ep->function = c->epilogue;
    ep->limit = c->swiglu_limit;
    ep->alpha = c->swiglu_alpha;
    ep->up_offset = c->swiglu_up_offset;
    ep->layout = ep->pair_distance ? c->gate_up_layout : LAYOUT_PAIRS;
    ep->scatters = c->atomics;
    ep->alignment = c->c_alignment;
    bool even_rows = c->n != AUTO && c->n % 2 == 0 && parts_grain(c) > 1 &&
                     c->c_alignment >= type_bits(g->c.type) / 4;
    ep->paired = even_rows && !g->swapped && ep->pair_distance != 1;
    bool in_words = type_bits(g->c.type) == 16 && ep->pair_distance != 1;
    ep->transposes = even_rows && g->swapped && in_words;
    ep->widest_store = in_words && !g->swapped ? CEIL_DIV(c->c_alignment, 4) : 0;
    ep->ragged_rows = has_ragged_rows(c);
    TRY(resolve_subtile(p));

    const char *obstacle = tma_obstacle(p);
    if (!target_has(p, HAS_TMA) && c->store_path == STORE_TMA)
        c->store_path = AUTO; /* register_swiglu = false is a default, so it is accepted */
    settle(p, FIELD_STORE_PATH, obstacle ? STORE_REGISTER : STORE_TMA,
           obstacle ? obstacle : "whole rows leave in the background");
    if (c->store_path == STORE_TMA && obstacle)
        return REFUSE(p, FIELD_STORE_PATH, "%s; try store_path = register", obstacle);
    ep->path = c->store_path;
    if (ep->path == STORE_TMA)
        reserve_staging(p);
    return SM100EMIT_OK;
}
