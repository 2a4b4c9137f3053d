#include "emit/epilogue/bounds.h"

Reach lane_reach(Emit *e, const Finisher *f, const Tile *tile, Fragment step)
{
    enum { PLENTY = 1 << 20 };
    const Kernel *k = f->k;
    const Gemm *g = k->g;
    Reach reach;
    for (Side side = 0; side < SIDES; side++) {
        bool is_tokens = side == token_side(g);
        Val corner = in_outputs(g, side, add(tile->origin[side], step.corner[side]));
        Val first = ptx_let(e, is_tokens ? "token" : "feature", add(corner, lane_offset(k, side)));
        bool no_edge = !is_tokens && is_constant(k->n) && k->n.k % cluster_span(g, side) == 0;
        reach.first[side] = first;
        Val left = no_edge ? V(PLENTY) : sub(is_tokens ? tile->token_end : f->features, first);
        reach.left[side] = ptx_let(e, is_tokens ? "tokens_left" : "features_left", left);
    }
    return reach;
}

void turn_words(Emit *e, Val words)
{
    for (int i = 0; i < words.count; i++)
        op(e, "movmatrix.sync.aligned.m8n8.trans.b16 $, $;", at(words, i), at(words, i));
}

void turn_reach(Emit *e, const Kernel *k, Reach *reach)
{
    for (Side side = 0; side < SIDES; side++) {
        LET(e, shift, sub(lane_offset(k, !side), lane_offset(k, side)));
        reach->first[side] = ptx_let(e, "first", add(reach->first[side], shift));
        if (!is_constant(reach->left[side]))
            reach->left[side] = ptx_let(e, "left", sub(reach->left[side], shift));
    }
}

Val slot_is_inside(const Gemm *g, const Reach *reach, Side side, int slot)
{
    return lt(slot_offset(g, side, slot), reach->left[side]);
}

Val token_addresses(Emit *e, const Gemm *g, View tensor, const Tile *tile, const Reach *reach,
                    int width)
{
    Side tokens = token_side(g);
    REGS(e, row, U64, slot_count(g, tokens, width));
    set(e, at(row, 0),
        address_of(tensor, tile->batch, reach->first[tokens], reach->first[weight_side(g)]));
    for (int i = 1; i < row.count; i++) {
        int bytes_per_stride = slot_offset(g, tokens, i) * type_bits(tensor.type) / 8;
        set(e, at(row, i), mad(tensor.row_stride, bytes_per_stride, at(row, 0)));
    }
    return row;
}

Val output_is_inside(const Gemm *g, const Reach *reach, int output)
{
    Output o = output_at(g, output);
    return both(slot_is_inside(g, reach, ROWS, o.slot[ROWS]),
                slot_is_inside(g, reach, COLUMNS, o.slot[COLUMNS]));
}

Val output_address(const Gemm *g, Val token_addresses, int output)
{
    Output o = output_at(g, output);
    int feature = slot_offset(g, weight_side(g), o.slot[weight_side(g)]);
    return add(at(token_addresses, o.slot[token_side(g)]), feature * type_bits(g->c.type) / 8);
}
