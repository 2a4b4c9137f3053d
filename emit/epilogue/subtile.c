#include "emit/epilogue/subtile.h"

static int word_count(const Gemm *g, int width)
{
    return output_count(g, width) * type_bits(g->c.type) / 32;
}

Subtile subtile_of(const EpilogueWarp *warp, const Tile *tile, Fragment all, Val words, int nth)
{
    const Gemm *g = warp->k->g;
    int before = nth * g->epilogue.subtile.width;
    Subtile s = {warp, warp->k, g, tile,
                 .width = MIN(g->epilogue.subtile.width, 2 * all.acc.count - before)};
    s.fragment = (Fragment){slice(all.acc, before / 2, s.width / 2),
                            {all.corner[ROWS], add(all.corner[COLUMNS], before)}};
    s.words = slice(words, word_count(g, before), word_count(g, s.width));
    for (Side side = 0; side < SIDES; side++)
        s.origin[side] = add(tile->origin[side], s.fragment.corner[side]);
    return s;
}

int subtile_count(const Gemm *g, int width)
{
    return CEIL_DIV(width, g->epilogue.subtile.width);
}

Val declare_words(Emit *e, const Gemm *g, int width)
{
    return ptx_declare(e, "out", g->c.type == TYPE_F32 ? F32 : S32, word_count(g, width));
}

Val has_tokens(const Subtile *s)
{
    return s->g->schedule.elastic ? lt(s->origin[COLUMNS], s->tile->token_end) : V(true);
}

void store_outputs(Emit *e, const Subtile *s, const char *space, Val address, int i, int run)
{
    Val words = s->words;
    if (s->g->c.type == TYPE_F32)
        op(e, run == 2 ? "st.$.v2.f32 [$], {$};" : "st.$.f32 [$], $;", space, address,
           slice(words, i, run));
    else
        op(e, "st.$.b$ [$], $;", space, 16 * run, address,
           run == 2 ? at(words, i / 2) : half_of(e, at(words, i / 2), i % 2));
}

Bounds lane_bounds(Emit *e, const Subtile *s)
{
    enum { PLENTY = 1 << 20 };
    const Kernel *k = s->k;
    const Gemm *g = k->g;
    Bounds bounds;
    for (Side side = 0; side < SIDES; side++) {
        bool is_tokens = side == token_side(g);
        Val corner = in_outputs(g, side, s->origin[side]);
        Val first = ptx_let(e, is_tokens ? "token" : "feature", add(corner, lane_offset(k, side)));
        bool no_edge = !is_tokens && is_constant(k->n) && k->n.k % cluster_span(g, side) == 0;
        bounds.first[side] = first;
        Val left =
            no_edge ? V(PLENTY) : sub(is_tokens ? s->tile->token_end : s->warp->features, first);
        bounds.left[side] = ptx_let(e, is_tokens ? "tokens_left" : "features_left", left);
    }
    return bounds;
}

void transpose_blocks(Emit *e, Val words)
{
    for (int i = 0; i < words.count; i++)
        op(e, "movmatrix.sync.aligned.m8n8.trans.b16 $, $;", at(words, i), at(words, i));
}

void transpose_bounds(Emit *e, const Kernel *k, Bounds *bounds)
{
    for (Side side = 0; side < SIDES; side++) {
        LET(e, shift, sub(lane_offset(k, !side), lane_offset(k, side)));
        bounds->first[side] = ptx_let(e, "first", add(bounds->first[side], shift));
        if (!is_constant(bounds->left[side]))
            bounds->left[side] = ptx_let(e, "left", sub(bounds->left[side], shift));
    }
}

Val slot_is_inside(const Gemm *g, const Bounds *bounds, Side side, int slot)
{
    return lt(slot_offset(g, side, slot), bounds->left[side]);
}

Val token_addresses(Emit *e, const Subtile *s, View tensor, const Bounds *bounds)
{
    Side tokens = token_side(s->g);
    REGS(e, row, U64, slot_count(s->g, tokens, s->width));
    set(e, at(row, 0),
        address_of(tensor, s->tile->batch, bounds->first[tokens],
                   bounds->first[weight_side(s->g)]));
    for (int i = 1; i < row.count; i++) {
        int bytes_per_stride = slot_offset(s->g, tokens, i) * type_bits(tensor.type) / 8;
        set(e, at(row, i), mad(tensor.row_stride, bytes_per_stride, at(row, 0)));
    }
    return row;
}

Val output_is_inside(const Gemm *g, const Bounds *bounds, int output)
{
    Output o = output_at(g, output);
    return both(slot_is_inside(g, bounds, ROWS, o.slot[ROWS]),
                slot_is_inside(g, bounds, COLUMNS, o.slot[COLUMNS]));
}

Val output_address(const Gemm *g, Val token_addresses, int output)
{
    Output o = output_at(g, output);
    int feature = slot_offset(g, weight_side(g), o.slot[weight_side(g)]);
    return add(at(token_addresses, o.slot[token_side(g)]), feature * type_bits(g->c.type) / 8);
}
