#include "emit/epilogue/store.h"

#include "emit/epilogue/bounds.h"
#include "emit/epilogue/scatter.h"
#include "emit/epilogue/tma_store.h"
#include "emit/ptx/convert.h"

enum { LANE_ROWS = 2 };

/* Where the tile's slice of K has its rows. */
static View own_rows(const Finisher *f, const Tile *tile)
{
    int stages = f->k->g->schedule.slice_stages;
    View c = f->c;
    if (stages)
        c.data = address_of(c, 0, mul(wide(quot(tile->k_begin, stages)), f->k->m), 0);
    return c;
}

static Val ends_within(const Tile *tile, Fragment step, Side side, Val end)
{
    int extent = side == ROWS ? FRAGMENT_ROWS : fragment_width(step);
    return le(add(add(tile->origin[side], step.corner[side]), extent), end);
}

/*
 * A lane has one word of each 8 outputs, in each of two rows. Among so many `lanes`, each `apart`
 * from the next, the jth lane's ith word of a row becomes the ith lane's jth.
 */
static void transpose_words(Emit *e, const Kernel *k, Val words, int lanes, int apart)
{
    for (int distance = 1; distance < lanes; distance *= 2) {
        LET(e, is_upper, ne(band(k->lane, distance * apart), 0));
        for (int i = 0; i < words.count; i++)
            if (!(i / LANE_ROWS & distance))
                trade(e, at(words, i), at(words, i + distance * LANE_ROWS), is_upper,
                      distance * apart);
    }
    if (k->g->epilogue.terms.has_elements)
        sync_warp(e); /* it may be the output itself, and other lanes have read it */
}

/* Words on their own would leave as half sectors, so neighbours collect runs of `lanes` words. */
static void store_runs(Emit *e, const Kernel *k, Reach reach, Val rows, Val words, int lanes)
{
    const Gemm *g = k->g;
    transpose_words(e, k, words, lanes, 1);
    /* The jth of those lanes began j words into the first 8 outputs, and now begins the jth 8. */
    LET(e, moved, mul(rem(k->lane, lanes), 8 - 2));
    if (!is_constant(reach.left[COLUMNS]))
        reach.left[COLUMNS] = ptx_let(e, "features_left", sub(reach.left[COLUMNS], moved));
    for (int i = 0; i < words.count; i++) {
        Val run[4];
        if (i / LANE_ROWS % lanes)
            continue;
        for (int j = 0; j < lanes; j++)
            run[j] = at(words, i + j * LANE_ROWS);
        WHEN(e, output_is_inside(g, &reach, 2 * i))
            op(e, "st.global.v$.b32 [$], {$};", lanes,
               add(output_address(g, rows, 2 * i), mul(moved, 2)), list(e, lanes, run));
    }
}

/* For rows that are too poorly aligned for runs: each store takes 32 neighbours from one row. */
static void store_row_by_row(Emit *e, const Kernel *k, Reach reach, View c, Val batch, Val words)
{
    Val quad = quot(k->lane, 4), is_upper = ge(k->lane, WARP / 2);
    transpose_words(e, k, words, 4, 4);
    comment(e, "The warp's halves have rows four apart. Each takes one column of both.");
    LET(e, picks, choose(is_upper, 0x3276, 0x5410));
    for (int i = 0; i < words.count; i++)
        op(e, "prmt.b32 $, $, $, $;", at(words, i), at(words, i),
           expr(e, S32, "shfl.sync.bfly.b32 $, $, 16, 31, 0xFFFFFFFF;", at(words, i)), picks);

    LET(e, moved, mad(rem(quad, 4), 8, quot(quad, 4)));
    LET(e, rows_left, add(reach.left[ROWS], quad));
    LET(e, columns_left, sub(reach.left[COLUMNS], is_constant(reach.left[COLUMNS]) ? V(0) : moved));
    VAR(e, to,
        address_of(c, batch, sub(reach.first[ROWS], quad), add(reach.first[COLUMNS], moved)));
    for (int row = 0; row < FRAGMENT_ROWS; row++) {
        if (row)
            set(e, to, mad(c.row_stride, 2, to));
        for (int column = 0; column < 8 * words.count / LANE_ROWS; column += WARP) {
            Val word = at(words, (column / 8 + row % 4) * LANE_ROWS + row / 8);
            WHEN(e, both(lt(row, rows_left), lt(column, columns_left)))
                op(e, "st.global.b16 [$], $;", add(to, 2 * column), half_of(e, word, row / 4 % 2));
        }
    }
}

static void store_from_registers(Emit *e, const Finisher *f, const Tile *tile, Fragment step,
                                 Val words)
{
    const Gemm *g = f->k->g;
    int width = fragment_width(step), run = g->epilogue.paired ? 2 : 1;
    int lanes = g->epilogue.widest_store
                    ? power_of_two_in(words.count / LANE_ROWS, g->epilogue.widest_store)
                    : 1;
    Reach reach = lane_reach(e, f, tile, step);
    if (g->epilogue.widest_store == 1 && words.count % (4 * LANE_ROWS) == 0) {
        store_row_by_row(e, f->k, reach, own_rows(f, tile), tile->batch, words);
        return;
    }
    Val rows = token_addresses(e, g, own_rows(f, tile), tile, &reach, width);

    /* The edge of C must not cut through a wide store. */
    bool never_cut = is_constant(f->features) && f->features.k % (2 * (int64_t)lanes) == 0;
    IF(e, lanes == 1 ? V(false) : either(never_cut, ends_within(tile, step, COLUMNS, f->k->n)))
        store_runs(e, f->k, reach, rows, words, lanes);
    ELSE(e)
        for (int i = 0; i < output_count(g, width); i += run)
            WHEN(e, output_is_inside(g, &reach, i))
                store_outputs(e, g, "global", output_address(g, rows, i), words, i, run);
}

void store_step(Emit *e, const Finisher *f, const Tile *tile, Fragment step, Val words)
{
    const Gemm *g = f->k->g;
    Val by_tma = V(g->epilogue.path == STORE_TMA);
    /* TMA would run on into the padding after a ragged row. */
    if (g->epilogue.ragged_rows)
        by_tma = both(by_tma, ends_within(tile, step, weight_side(g), f->k->n));
    SCOPE(e) {
        IF(e, by_tma)
            stage_step(e, f, tile, step, words);
        ELSE(e)
            (g->epilogue.scatters ? scatter_step : store_from_registers)(e, f, tile, step, words);
    }
}
