#include "emit/epilogue/prefetch.h"
#include "emit/epilogue/terms.h"

enum { SECTOR_BYTES = 32, LINE_BYTES = 128 };

/* Each thread asks for one sector of a vector that runs along the tile's side, from `first`. */
static void prefetch_run(Emit *e, const Kernel *k, const EpilogueTerm *term, Val batch, Val first,
                         Val end, int length)
{
    int per_sector = SECTOR_BYTES * 8 / type_bits(term->type);
    Val offset = mul(rem(k->thread, 4 * WARP), per_sector), index = add(first, offset);
    WHEN(e, both(lt(offset, length), lt(index, end)))
        op(e, "prefetch.global.L1 [$];", term_address(k, term, batch, index));
}

static void prefetch_vector(Emit *e, const EpilogueWarp *w, const EpilogueTerm *term,
                            const Tile *tile)
{
    const Kernel *k = w->k;
    Side side = term->axis == AXIS_TOKEN ? token_side(k->g) : weight_side(k->g);
    Val first = tile->origin[side], end = term->axis == AXIS_TOKEN ? tile->token_end : k->n;
    int runs = term->axis == AXIS_WEIGHT && term->layout == LAYOUT_HALVES ? 2 : 1;
    for (int i = 0; i < runs; i++)
        prefetch_run(e, k, term, tile->batch, mad(w->features, i, quot(first, runs)), end,
                     along(k->g->tile, side) / runs);
}

void prefetch_residual(Emit *e, const EpilogueWarp *w, const Tile *tile)
{
    const Kernel *k = w->k;
    const Gemm *g = k->g;
    Side tokens = token_side(g), weights = weight_side(g);
    int per_line = LINE_BYTES * 8 / type_bits(g->c.type);
    int lines = CEIL_DIV(along(g->tile, weights) / halving(g), per_line);
    int threads = g->warps.per_tile * WARP;
    FOR(e, line, rem(k->thread, threads), along(g->tile, tokens) * lines, threads) {
        LET(e, token, add(tile->origin[tokens], quot(line, lines)));
        LET(e, feature,
            mad(rem(line, lines), per_line, in_outputs(g, weights, tile->origin[weights])));
        WHEN(e, both(lt(token, tile->token_end), lt(feature, w->features)))
            op(e, "prefetch.global.L2 [$];",
               address_of(element_view(k), tile->batch, token, feature));
    }
}

void prefetch_terms(Emit *e, const EpilogueWarp *w, const Tile *tile)
{
    const EpiloguePlan *plan = &w->k->g->epilogue;
    if (plan->terms.vectors || plan->terms.has_elements)
        comment(e, "What the epilogue will read starts on its way now.");
    for (int i = plan->terms.early - 1; i >= 0; i--)
        if (plan->terms.list[i].axis != AXIS_SCALAR)
            prefetch_vector(e, w, &plan->terms.list[i], tile);
    if (plan->terms.has_elements && !plan->residual_lead)
        prefetch_residual(e, w, tile);
}
