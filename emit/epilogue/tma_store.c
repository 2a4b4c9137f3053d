#include "emit/epilogue/tma_store.h"

enum { PIECE_BYTES = 16 };

static Val place_in_crew(const Kernel *k)
{
    return rem(k->warp, k->g->epilogue.crew);
}

/* In outputs. */
static Val first_row_in_crew(const Kernel *k)
{
    return mul(place_in_crew(k), in_outputs(k->g, ROWS, V(FRAGMENT_ROWS)));
}

static void sync_crew(Emit *e, const Kernel *k)
{
    int crew = k->g->epilogue.crew;
    Val nth = k->g->warps.epilogue > crew ? quot(k->warp, crew) : V(0);
    if (crew == 1)
        sync_warp(e);
    else
        op(e, "bar.sync $, $;", add(nth, FIRST_CREW_BARRIER), crew * WARP);
}

/* A position in the staging buffer, as a byte offset before the swizzle. */
static Val in_box(const Gemm *g, StoreBox box, const Val position[SIDES])
{
    Val element = mad(position[token_side(g)], box.features, position[weight_side(g)]);
    return mul(element, type_bits(g->c.type) / 8);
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
    position[ROWS] = add(position[ROWS], first_row_in_crew(k));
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
    int run = g->swapped || g->epilogue.pair_distance == 1 ? 1 : 2;
    LET(e, first,
        in_box(g, box,
               (Val[]){add(lane_offset(k, ROWS), first_row_in_crew(k)), lane_offset(k, COLUMNS)}));
    for (int i = 0; i < output_count(g, box.width); i += run)
        store_outputs(e, g, "shared", staged_at(f, box, add(first, offset_of_output(g, box, i))),
                      words, i, run);
}

/* What this warp sends of its crew's buffer. */
typedef struct {
    StoreBox box;
    const char *map;
    Val offset; /* in the buffer */
    Val batch, token, feature;
} Delivery;

/* TMA would run on into the next tile's rows, so the warp copies those that are ours. */
static void copy_rows(Emit *e, const Finisher *f, const Delivery *d, Val rows)
{
    int per_piece = PIECE_BYTES * 8 / type_bits(f->c.type), across = d->box.features / per_piece;
    FOR(e, piece, f->k->lane, mul(rows, across), WARP) {
        LET(e, feature, mad(rem(piece, across), per_piece, d->feature));
        REGS(e, word, S32, PIECE_BYTES / 4);
        op(e, "ld.shared.v4.b32 {$}, [$];", word,
           staged_at(f, d->box, mad(piece, PIECE_BYTES, d->offset)));
        WHEN(e, lt(feature, f->features))
            op(e, "st.global.v4.b32 [$], {$};",
               address_of(f->c, d->batch, add(d->token, quot(piece, across)), feature), word);
    }
}

static void deliver(Emit *e, const Finisher *f, const Tile *tile, const Delivery *d)
{
    const Gemm *g = f->k->g;
    LET(e, rows, has_inner_edges(g) ? sub(tile->token_end, d->token) : V(d->box.tokens));
    IF(e, ge(rows, d->box.tokens)) {
        IF(e, elected(e))
            op(e, "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [$, {$, $, $}], [$];",
               param(e, f->k->entry, d->map), d->feature, d->token, d->batch,
               add(f->staging, d->offset));
    }
    ELSE(e)
        copy_rows(e, f, d, rows);
}

void stage_step(Emit *e, const Finisher *f, const Tile *tile, Fragment step, Val words)
{
    const Kernel *k = f->k;
    const Gemm *g = k->g;
    const EpiloguePlan *plan = &g->epilogue;
    int width = fragment_width(step);
    StoreBox box = width < plan->step.width ? plan->tail : plan->step;

    op(e, "cp.async.bulk.wait_group.read $;", plan->buffers - 1);
    sync_crew(e, k);
    if (g->c.type == TYPE_F32 || plan->pair_distance == 1)
        stage_outputs(e, f, box, words);
    else
        stage_matrices(e, f, box, words);
    op(e, "fence.proxy.async.shared::cta;");
    sync_crew(e, k);

    Val corner[SIDES], own_token = mul(place_in_crew(k), box.tokens);
    for (Side side = 0; side < SIDES; side++)
        corner[side] = in_outputs(g, side, add(tile->origin[side], step.corner[side]));
    Delivery d = {
        .box = box,
        .map = box.width < plan->step.width && plan->crew == 1 ? "c_tail_map" : "c_map",
        .offset = mul(own_token, box.features * type_bits(g->c.type) / 8),
        .batch = g->schedule.groups ? V(0) : tile->batch,
        .token = add(corner[token_side(g)], own_token),
        .feature = sub(corner[weight_side(g)], first_row_in_crew(k)),
    };
    IF(e, plan->crew * box.tokens > width && plan->crew > 1 ? lt(own_token, width) : V(true))
        deliver(e, f, tile, &d);
    op(e, "cp.async.bulk.commit_group;"); /* even an empty one: the wait above counts them */
    if (plan->buffers == 2)
        set(e, f->staging, bxor(f->staging, f->other_staging));
}
