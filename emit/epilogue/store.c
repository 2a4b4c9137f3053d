#include "emit/epilogue/store.h"
#include "emit/epilogue/tma_store.h"

enum { LANE_ROWS = 2 };

/* Where the tile's slice of K has its rows. */
static View own_rows(const Subtile *s)
{
    int stages = s->g->schedule.slice_stages;
    View c = s->warp->c;
    if (stages)
        c.data = address_of(c, 0, mul(wide(quot(s->tile->k_begin, stages)), s->k->m), 0);
    return c;
}

static Val ends_within_n(const Subtile *s, Side side)
{
    return le(add(s->origin[side], side == ROWS ? FRAGMENT_ROWS : s->width), s->k->n);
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
static void store_runs(Emit *e, const Kernel *k, Bounds bounds, Val rows, Val words, int lanes)
{
    const Gemm *g = k->g;
    transpose_words(e, k, words, lanes, 1);
    /* The jth of those lanes began j words into the first 8 outputs, and now begins the jth 8. */
    LET(e, moved, mul(rem(k->lane, lanes), 8 - 2));
    if (!is_constant(bounds.left[COLUMNS]))
        bounds.left[COLUMNS] = ptx_let(e, "features_left", sub(bounds.left[COLUMNS], moved));
    for (int i = 0; i < words.count; i++) {
        Val run[4];
        if (i / LANE_ROWS % lanes)
            continue;
        for (int j = 0; j < lanes; j++)
            run[j] = at(words, i + j * LANE_ROWS);
        WHEN(e, output_is_inside(g, &bounds, 2 * i))
            op(e, "st.global.v$.b32 [$], {$};", lanes,
               add(output_address(g, rows, 2 * i), mul(moved, 2)), list(e, lanes, run));
    }
}

/* For rows that are too poorly aligned for runs: each store takes 32 neighbours from one row. */
static void store_row_by_row(Emit *e, const Kernel *k, Bounds bounds, View c, Val batch, Val words)
{
    Val quad = quot(k->lane, 4), is_upper = ge(k->lane, WARP / 2);
    transpose_words(e, k, words, 4, 4);
    comment(e, "The warp's halves have rows four apart. Each takes one column of both.");
    LET(e, picks, choose(is_upper, 0x3276, 0x5410));
    for (int i = 0; i < words.count; i++)
        op(e, "prmt.b32 $, $, $, $;", at(words, i), at(words, i),
           expr(e, S32, "shfl.sync.bfly.b32 $, $, 16, 31, 0xFFFFFFFF;", at(words, i)), picks);

    LET(e, moved, mad(rem(quad, 4), 8, quot(quad, 4)));
    LET(e, rows_left, add(bounds.left[ROWS], quad));
    LET(e, columns_left,
        sub(bounds.left[COLUMNS], is_constant(bounds.left[COLUMNS]) ? V(0) : moved));
    VAR(e, to,
        address_of(c, batch, sub(bounds.first[ROWS], quad), add(bounds.first[COLUMNS], moved)));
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

static void store_from_registers(Emit *e, const Subtile *s)
{
    const Gemm *g = s->g;
    int run = g->epilogue.paired ? 2 : 1;
    int lanes = g->epilogue.widest_store
                    ? power_of_two_in(s->words.count / LANE_ROWS, g->epilogue.widest_store)
                    : 1;
    Bounds bounds = lane_bounds(e, s);
    if (g->epilogue.widest_store == 1 && s->words.count % (4 * LANE_ROWS) == 0) {
        store_row_by_row(e, s->k, bounds, own_rows(s), s->tile->batch, s->words);
        return;
    }
    Val rows = token_addresses(e, s, own_rows(s), &bounds);

    /* The edge of C must not cut through a wide store. */
    bool never_cut =
        is_constant(s->warp->features) && s->warp->features.k % (2 * (int64_t)lanes) == 0;
    IF(e, lanes == 1 ? V(false) : either(never_cut, ends_within_n(s, COLUMNS)))
        store_runs(e, s->k, bounds, rows, s->words, lanes);
    ELSE(e)
        for (int i = 0; i < output_count(g, s->width); i += run)
            WHEN(e, output_is_inside(g, &bounds, i))
                store_outputs(e, s, "global", output_address(g, rows, i), i, run);
}

static void add_outputs(Emit *e, DataType type, Val address, Val words, int i, int run)
{
    for (int j = 0; j < run && type == TYPE_F32; j++)
        op(e, "red.global.add.f32 [$], $;", add(address, 4 * j), at(words, i + j));
    if (type != TYPE_F32)
        op(e, "red.global.add.noftz.$$ [$], $;", type_name(type), run == 2 ? "x2" : "", address,
           run == 2 ? at(words, i / 2) : half_of(e, at(words, i / 2), i % 2));
}

/* Each token's outputs are added atomically to the row of C that the token names. */
static void scatter_subtile(Emit *e, const Subtile *s)
{
    const Gemm *g = s->g;
    Side tokens = token_side(g), weights = weight_side(g);
    bool turns = g->epilogue.transposes;
    int run = g->epilogue.paired || turns ? 2 : 1;
    View names = view(s->k->entry, TENSOR_TOPK_IDS, TYPE_I32);
    Bounds bounds = lane_bounds(e, s);
    if (turns) {
        transpose_blocks(e, s->words);
        transpose_bounds(e, s->k, &bounds);
    }

    REGS(e, target, S32, slot_count(g, tokens, s->width));
    REGS(e, row, U64, target.count);
    for (int i = 0; i < target.count; i += 1 + turns) {
        set(e, at(target, i), -1);
        WHEN(e, slot_is_inside(g, &bounds, tokens, i))
            op(e, "ld.global.b32 $, [$];", at(target, i),
               address_of(names, 0, 0, add(bounds.first[tokens], slot_offset(g, tokens, i))));
        set(e, at(row, i), address_of(s->warp->c, 0, at(target, i), bounds.first[weights]));
    }
    for (int i = 0; i < output_count(g, s->width); i += run) {
        Output o = output_at(g, i);
        Val names_a_row = expr(e, PRED, "setp.lo.u32 $, $, $;", at(target, o.slot[tokens]),
                               param(e, s->k->entry, "c_rows"));
        WHEN(e, both(names_a_row, slot_is_inside(g, &bounds, weights, o.slot[weights])))
            add_outputs(e, g->c.type, output_address(g, row, i), s->words, i, run);
    }
}

void store_subtile(Emit *e, const Subtile *s)
{
    Val by_tma = V(s->g->epilogue.path == STORE_TMA);
    /* TMA would run on into the padding after a ragged row. */
    if (s->g->epilogue.ragged_rows)
        by_tma = both(by_tma, ends_within_n(s, weight_side(s->g)));
    SCOPE(e) {
        IF(e, by_tma)
            stage_subtile(e, s);
        ELSE(e)
            (s->g->epilogue.scatters ? scatter_subtile : store_from_registers)(e, s);
    }
}
