#include "emit/sm90/deferred_stores.h"

#include "emit/epilogue/store.h"
#include "emit/epilogue/terms.h"

/* K tiles that the residual has to reach L2 in, before the first step asks for it. */
enum { RESIDUAL_LEAD = 3 };

static int steps_across(const Gemm *g)
{
    return step_count(g, g->tile.n);
}

static int steps(const Gemm *g)
{
    return g->sm90.rows / WGMMA_ROWS * steps_across(g);
}

static Fragment nth_step(const Consumer *c, int n)
{
    int block = n / steps_across(c->k->g);
    Fragment all = {block_sums(c, block), {add(c->first_row, block * WGMMA_ROWS), V(0)}};
    return step_of(c->k->g, all, n % steps_across(c->k->g));
}

static Val words_of(const Backlog *b, Fragment step)
{
    return words_of_step(b->consumer->k->g, b->words, b->consumer->sums, step);
}

Backlog backlog_open(Emit *e, const Consumer *c, const Finisher *f)
{
    const Gemm *g = c->k->g;
    Backlog b = {.consumer = c, .finisher = f, .tile.token_end = c->k->m};
    b.words = declare_words(e, g, 2 * c->sums.count);
    /* Before the first tile there is nothing to store, but there may be a residual to fetch. */
    b.next_step =
        ptx_var(e, "next_step", V(g->epilogue.terms.has_elements ? -RESIDUAL_LEAD : steps(g)));
    b.is_filled =
        g->epilogue.terms.has_elements ? ptx_var(e, "is_filled", gt(b.next_step, 0)) : V(true);
    b.tile.batch = ptx_var(e, "held_batch", V(0));
    b.tile.origin[ROWS] = ptx_var(e, "held_row", V(0));
    b.tile.origin[COLUMNS] = ptx_var(e, "held_column", V(0));
    if (has_inner_edges(g))
        b.tile.token_end = ptx_var(e, "held_end", V(0));
    return b;
}

void backlog_fill(Emit *e, const Backlog *b, const Tile *tile)
{
    const Gemm *g = b->consumer->k->g;
    for (int n = 0; n < steps(g); n++) {
        Fragment step = nth_step(b->consumer, n);
        IF(e, step_has_tokens(g, tile, step))
            finish_step(e, b->finisher, tile, step, words_of(b, step));
    }
    set(e, b->next_step, g->epilogue.terms.has_elements ? -RESIDUAL_LEAD : 0);
    if (g->epilogue.terms.has_elements)
        set(e, b->is_filled, le(b->next_step, 0));
    set(e, b->tile.batch, tile->batch);
    for (Side side = 0; side < SIDES; side++)
        set(e, b->tile.origin[side], tile->origin[side]);
    if (has_inner_edges(g))
        set(e, b->tile.token_end, tile->token_end);
}

/* Once a step has left, its registers take the residual of the tile in hand, if there is one. */
static void store_next(Emit *e, const Backlog *b, const Tile *tile)
{
    for (int n = 0; n < steps(b->consumer->k->g); n++) {
        Fragment step = nth_step(b->consumer, n);
        IF(e, eq(b->next_step, n)) {
            IF(e, both(b->is_filled, step_has_tokens(b->consumer->k->g, &b->tile, step)))
                store_step(e, b->finisher, &b->tile, step, words_of(b, step));
            if (tile)
                fetch_residual(e, b->finisher, tile, step, words_of(b, step));
        }
    }
    set(e, b->next_step, add(b->next_step, 1));
}

void backlog_store_one(Emit *e, const Backlog *b, const Tile *tile)
{
    comment(e, "While those MMAs run, one step of the tile before leaves.");
    IF(e, lt(b->next_step, steps(b->consumer->k->g)))
        store_next(e, b, tile);
}

void backlog_store_all(Emit *e, const Backlog *b, const Tile *tile)
{
    WHILE(e, lt(b->next_step, steps(b->consumer->k->g)))
        store_next(e, b, tile);
}
