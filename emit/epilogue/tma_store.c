#include "emit/epilogue/tma_store.h"

enum { PIECE_BYTES = 16 };

static Val store_place(const Kernel *k)
{
    return rem(k->warp, k->g->epilogue.store_warps);
}

/* In outputs. */
static Val own_first_row(const Kernel *k)
{
    return mul(store_place(k), in_outputs(k->g, ROWS, V(FRAGMENT_ROWS)));
}

static void sync_store_warps(Emit *e, const Kernel *k)
{
    int store_warps = k->g->epilogue.store_warps;
    Val nth = k->g->warps.epilogue > store_warps ? quot(k->warp, store_warps) : V(0);
    if (store_warps == 1)
        sync_warp(e);
    else
        op(e, "bar.sync $, $;", add(nth, FIRST_STORE_BARRIER), store_warps * WARP);
}

/* A position in the staging buffer, as a byte offset before the swizzle. */
static Val in_box(const Gemm *g, StoreBox box, const Val position[SIDES])
{
    Val element = mad(position[token_side(g)], box.features, position[weight_side(g)]);
    return mul(element, type_bits(g->c.type) / 8);
}

static Val staged_at(const EpilogueWarp *w, StoreBox box, Val offset)
{
    Val twist = box.swizzle ? band(shr(offset, 3), box.swizzle - 16) : V(0);
    return add(w->staging, bxor(offset, twist));
}

static Val offset_of_output(const Gemm *g, StoreBox box, int i)
{
    Output o = output_at(g, i);
    return in_box(g, box,
                  (Val[]){V(slot_offset(g, ROWS, o.slot[ROWS])),
                          V(slot_offset(g, COLUMNS, o.slot[COLUMNS]))});
}

/* Each word is part of an 8×8 matrix. Lane l gives the address of line l%8 of matrix l/8. */
static void stage_matrices(Emit *e, const EpilogueWarp *w, StoreBox box, Val words)
{
    const Kernel *k = w->k;
    const Gemm *g = k->g;
    int high = slot_count(g, ROWS, box.width);
    Val matrix = quot(k->lane, 8);
    Val position[SIDES] = {mul(rem(matrix, high), 8), mul(quot(matrix, high), 8)};
    position[token_side(g)] = add(position[token_side(g)], rem(k->lane, 8));
    position[ROWS] = add(position[ROWS], own_first_row(k));
    LET(e, line, in_box(g, box, position));
    for (int i = 0, count; i < words.count; i += count) {
        count = words.count - i >= 4 ? 4 : words.count - i >= 2 ? 2 : 1;
        op(e, "stmatrix.sync.aligned.m8n8.x$$.shared.b16 [$], {$};", count,
           g->swapped ? ".trans" : "",
           staged_at(w, box, add(line, offset_of_output(g, box, 2 * i))), slice(words, i, count));
    }
}

static void stage_outputs(Emit *e, const Subtile *s, StoreBox box)
{
    const Kernel *k = s->k;
    const Gemm *g = k->g;
    int run = g->swapped || g->epilogue.pair_distance == 1 ? 1 : 2;
    LET(e, first,
        in_box(g, box,
               (Val[]){add(lane_offset(k, ROWS), own_first_row(k)), lane_offset(k, COLUMNS)}));
    for (int i = 0; i < output_count(g, box.width); i += run)
        store_outputs(e, s, "shared",
                      staged_at(s->warp, box, add(first, offset_of_output(g, box, i))), i, run);
}

/* What this warp sends of the store warps' buffer. */
typedef struct {
    StoreBox box;
    const char *map;
    Val offset; /* in the buffer */
    Val batch, token, feature;
} Delivery;

/* TMA would run on into the next tile's rows, so the warp copies those that are ours. */
static void copy_rows(Emit *e, const EpilogueWarp *w, const Delivery *d, Val rows)
{
    int per_piece = PIECE_BYTES * 8 / type_bits(w->c.type), across = d->box.features / per_piece;
    FOR(e, piece, w->k->lane, mul(rows, across), WARP) {
        LET(e, feature, mad(rem(piece, across), per_piece, d->feature));
        REGS(e, word, S32, PIECE_BYTES / 4);
        op(e, "ld.shared.v4.b32 {$}, [$];", word,
           staged_at(w, d->box, mad(piece, PIECE_BYTES, d->offset)));
        WHEN(e, lt(feature, w->features))
            op(e, "st.global.v4.b32 [$], {$};",
               address_of(w->c, d->batch, add(d->token, quot(piece, across)), feature), word);
    }
}

static void deliver(Emit *e, const EpilogueWarp *w, const Tile *tile, const Delivery *d)
{
    const Gemm *g = w->k->g;
    LET(e, rows, has_inner_edges(g) ? sub(tile->token_end, d->token) : V(d->box.tokens));
    IF(e, ge(rows, d->box.tokens)) {
        IF(e, elected(e))
            op(e, "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [$, {$, $, $}], [$];",
               param(e, w->k->entry, d->map), d->feature, d->token, d->batch,
               add(w->staging, d->offset));
    }
    ELSE(e)
        copy_rows(e, w, d, rows);
}

void stage_subtile(Emit *e, const Subtile *s)
{
    const Kernel *k = s->k;
    const Gemm *g = k->g;
    const EpiloguePlan *plan = &g->epilogue;
    StoreBox box = s->width < plan->subtile.width ? plan->tail : plan->subtile;

    op(e, "cp.async.bulk.wait_group.read $;", plan->buffers - 1);
    sync_store_warps(e, k);
    if (g->c.type == TYPE_F32 || plan->pair_distance == 1)
        stage_outputs(e, s, box);
    else
        stage_matrices(e, s->warp, box, s->words);
    op(e, "fence.proxy.async.shared::cta;");
    sync_store_warps(e, k);

    Val own_token = mul(store_place(k), box.tokens);
    Delivery d = {
        .box = box,
        .map = box.width < plan->subtile.width && plan->store_warps == 1 ? "c_tail_map" : "c_map",
        .offset = mul(own_token, box.features * type_bits(g->c.type) / 8),
        .batch = g->schedule.groups ? V(0) : s->tile->batch,
        .token = add(s->origin[token_side(g)], own_token),
        .feature = sub(in_outputs(g, weight_side(g), s->origin[weight_side(g)]), own_first_row(k)),
    };
    IF(e, plan->store_warps * box.tokens > s->width && plan->store_warps > 1
              ? lt(own_token, s->width)
              : V(true))
        deliver(e, s->warp, s->tile, &d);
    op(e, "cp.async.bulk.commit_group;"); /* even an empty one: the wait above counts them */
    if (plan->buffers == 2)
        set(e, s->warp->staging, bxor(s->warp->staging, s->warp->other_staging));
}
