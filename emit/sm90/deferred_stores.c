#include "emit/sm90/deferred_stores.h"
#include "emit/epilogue/store.h"
#include "emit/epilogue/terms.h"

/* K tiles that the residual has to reach L2 in, before the first subtile asks for it. */
enum { RESIDUAL_LEAD = 3 };

static int subtiles(const Gemm *g)
{
    return g->sm90.rows / WGMMA_ROWS * subtile_count(g, g->tile.n);
}

static Subtile nth_subtile(const DeferredStores *b, const Tile *tile, int n)
{
    const Gemm *g = b->consumer->k->g;
    int across = subtile_count(g, g->tile.n), each = b->words.count / (g->sm90.rows / WGMMA_ROWS);
    return subtile_of(b->epilogue, tile, block_of(b->consumer, n / across),
                      slice(b->words, n / across * each, each), n % across);
}

DeferredStores deferred_open(Emit *e, const Consumer *c, const EpilogueWarp *w)
{
    const Gemm *g = c->k->g;
    DeferredStores b = {.consumer = c, .epilogue = w, .tile.token_end = c->k->m};
    b.words = declare_words(e, g, 2 * c->acc.count);
    /* Before the first tile there is nothing to store, but there may be a residual to fetch. */
    b.next_subtile = ptx_var(e, "next_subtile",
                             V(g->epilogue.terms.has_elements ? -RESIDUAL_LEAD : subtiles(g)));
    b.is_filled =
        g->epilogue.terms.has_elements ? ptx_var(e, "is_filled", gt(b.next_subtile, 0)) : V(true);
    b.tile.batch = ptx_var(e, "held_batch", V(0));
    b.tile.origin[ROWS] = ptx_var(e, "held_row", V(0));
    b.tile.origin[COLUMNS] = ptx_var(e, "held_column", V(0));
    if (has_inner_edges(g))
        b.tile.token_end = ptx_var(e, "held_end", V(0));
    return b;
}

void deferred_fill(Emit *e, const DeferredStores *b, const Tile *tile)
{
    const Gemm *g = b->consumer->k->g;
    for (int n = 0; n < subtiles(g); n++) {
        Subtile s = nth_subtile(b, tile, n);
        IF(e, has_tokens(&s))
            finish_subtile(e, &s);
    }
    set(e, b->next_subtile, g->epilogue.terms.has_elements ? -RESIDUAL_LEAD : 0);
    if (g->epilogue.terms.has_elements)
        set(e, b->is_filled, le(b->next_subtile, 0));
    set(e, b->tile.batch, tile->batch);
    for (Side side = 0; side < SIDES; side++)
        set(e, b->tile.origin[side], tile->origin[side]);
    if (has_inner_edges(g))
        set(e, b->tile.token_end, tile->token_end);
}

/* Once a subtile has left, its registers take the residual of the tile in hand, if there is one. */
void deferred_store_next(Emit *e, const DeferredStores *b, const Tile *tile, Val all)
{
    int count = subtiles(b->consumer->k->g);
    comment(e,
            "While those MMAs run, one subtile of the tile before leaves; in the end, the rest.");
    LET(e, end, choose(all, count, min(add(b->next_subtile, 1), count)));
    WHILE(e, lt(b->next_subtile, end)) {
        for (int n = 0; n < count; n++) {
            Subtile held = nth_subtile(b, &b->tile, n), next = nth_subtile(b, tile, n);
            IF(e, eq(b->next_subtile, n)) {
                IF(e, both(b->is_filled, has_tokens(&held)))
                    store_subtile(e, &held);
                fetch_residual(e, &next);
            }
        }
        set(e, b->next_subtile, add(b->next_subtile, 1));
    }
}

void deferred_store_last(Emit *e, const DeferredStores *b)
{
    IF(e, both(b->is_filled, le(b->next_subtile, 0)))
        for (int n = 0; n < subtiles(b->consumer->k->g); n++) {
            Subtile held = nth_subtile(b, &b->tile, n);
            IF(e, has_tokens(&held))
                store_subtile(e, &held);
        }
}
