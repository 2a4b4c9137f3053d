/* The ways out: from registers to global memory, or through shared memory and TMA. */
#include "emit/epilogue.h"
#include "emit/numbers.h"

enum { LANE_ROWS = 2 };

/* Stores output i, and the next too if `run` is 2. */
static void store_outputs(Emit *e, const Gemm *g, const char *space, Val address, Val words, int i,
                          int run)
{
    if (g->epilogue.type == TYPE_F32)
        op(e, run == 2 ? "st.$.v2.f32 [$], {$};" : "st.$.f32 [$], $;", space, address,
           slice(words, i, run));
    else
        op(e, "st.$.b$ [$], $;", space, 16 * run, address,
           run == 2 ? at(words, i / 2) : half_of(e, at(words, i / 2), i % 2));
}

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
    if (k->g->epilogue.use_residual)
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

/* A position in the staging buffer, as a byte offset before the swizzle. */
static Val in_box(const Gemm *g, StoreBox box, const Val position[SIDES])
{
    Val element = mad(position[token_side(g)], box.features, position[weight_side(g)]);
    return mul(element, type_bits(g->epilogue.type) / 8);
}

static Val staged_at(const Finisher *f, StoreBox box, Val offset)
{
    Val twist = box.swizzle ? band(shr(offset, 3), box.swizzle - 16) : V(0);
    return add(f->staging, bxor(offset, twist));
}

static Val offset_of_output(const Gemm *g, StoreBox box, int i)
{
    Output o = output_at(g, i);
    return in_box(g, box,
                  (Val[]){V(slot_offset(g, ROWS, o.slot[ROWS])),
                          V(slot_offset(g, COLUMNS, o.slot[COLUMNS]))});
}

/* Each word is part of an 8×8 matrix. Lane l gives the address of line l%8 of matrix l/8. */
static void stage_matrices(Emit *e, const Finisher *f, StoreBox box, Val words)
{
    const Kernel *k = f->k;
    const Gemm *g = k->g;
    int high = slot_count(g, ROWS, box.width);
    Val matrix = quot(k->lane, 8);
    Val position[SIDES] = {mul(rem(matrix, high), 8), mul(quot(matrix, high), 8)};
    position[token_side(g)] = add(position[token_side(g)], rem(k->lane, 8));
    LET(e, line, in_box(g, box, position));
    for (int i = 0, count; i < words.count; i += count) {
        count = words.count - i >= 4 ? 4 : words.count - i >= 2 ? 2 : 1;
        op(e, "stmatrix.sync.aligned.m8n8.x$$.shared.b16 [$], {$};", count,
           g->swapped ? ".trans" : "",
           staged_at(f, box, add(line, offset_of_output(g, box, 2 * i))), slice(words, i, count));
    }
}

static void stage_outputs(Emit *e, const Finisher *f, StoreBox box, Val words)
{
    const Kernel *k = f->k;
    const Gemm *g = k->g;
    int run = g->swapped || g->epilogue.gate_block == 1 ? 1 : 2;
    LET(e, first, in_box(g, box, (Val[]){lane_offset(k, ROWS), lane_offset(k, COLUMNS)}));
    for (int i = 0; i < output_count(g, box.width); i += run)
        store_outputs(e, g, "shared", staged_at(f, box, add(first, offset_of_output(g, box, i))),
                      words, i, run);
}

/* Each warp has buffers and stores of its own, so no warp waits for another. */
static void store_by_tma(Emit *e, const Finisher *f, const Tile *tile, Fragment step, Val words)
{
    const Kernel *k = f->k;
    const Gemm *g = k->g;
    const EpiloguePlan *plan = &g->epilogue;
    bool is_tail = fragment_width(step) < plan->step.width;
    StoreBox box = is_tail ? plan->tail : plan->step;
    Val corner[SIDES];
    for (Side side = 0; side < SIDES; side++)
        corner[side] = in_outputs(g, side, add(tile->origin[side], step.corner[side]));

    op(e, "cp.async.bulk.wait_group.read $;", plan->buffers - 1);
    sync_warp(e);
    if (plan->type == TYPE_F32 || plan->gate_block == 1)
        stage_outputs(e, f, box, words);
    else
        stage_matrices(e, f, box, words);
    op(e, "fence.proxy.async.shared::cta;");
    sync_warp(e);
    IF(e, elected(e)) {
        op(e, "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [$, {$, $, $}], [$];",
           param(e, k->entry, is_tail ? "c_tail_map" : "c_map"), corner[weight_side(g)],
           corner[token_side(g)], g->schedule.groups ? V(0) : tile->batch, f->staging);
        op(e, "cp.async.bulk.commit_group;");
    }
    if (plan->buffers == 2)
        set(e, f->staging, bxor(f->staging, f->other_staging));
}

void store_step(Emit *e, const Finisher *f, const Tile *tile, Fragment step, Val words)
{
    const Gemm *g = f->k->g;
    Val by_tma = V(g->epilogue.path == STORE_TMA);
    /* TMA would run on into the next group's rows, or into the padding after a ragged row. */
    if (g->schedule.groups)
        by_tma = both(by_tma, ends_within(tile, step, token_side(g), tile->token_end));
    if (g->epilogue.ragged_rows)
        by_tma = both(by_tma, ends_within(tile, step, weight_side(g), f->k->n));
    SCOPE(e) {
        IF(e, by_tma)
            store_by_tma(e, f, tile, step, words);
        ELSE(e)
            (g->epilogue.scatters ? scatter_step : store_from_registers)(e, f, tile, step, words);
    }
}
