#include "emit/cta/fragment.h"

static bool in_pairs(const Gemm *g)
{
    return g->epilogue.pair_distance == 1;
}

static int row_slots(const Gemm *g)
{
    return g->epilogue.pair_distance == 8 && g->swapped ? 1 : 2;
}

int output_count(const Gemm *g, int width)
{
    return width / (2 * halving(g));
}

int slot_count(const Gemm *g, Side side, int width)
{
    return side == ROWS ? row_slots(g) : output_count(g, width) / row_slots(g);
}

Output output_at(const Gemm *g, int i)
{
    if (in_pairs(g))
        return (Output){2 * i, 2 * i + 1, {i % 2, i / 2}};

    /* Eight columns of outputs take this many registers, and their ups as many again. */
    int block = 2 * row_slots(g);
    int acc = g->epilogue.halves_outputs ? i / block * 2 * block + i % block : i;
    return (Output){acc, acc + block, {i % block / 2, i / block * 2 + i % 2}};
}

int slot_offset(const Gemm *g, Side side, int slot)
{
    if (in_pairs(g))
        return slot * (side == weight_side(g) ? 4 : 8);
    return side == ROWS ? 8 * slot : 8 * (slot / 2) + slot % 2;
}

Val lane_offset(const Kernel *k, Side side)
{
    Val row = quot(k->lane, 4), column_pair = rem(k->lane, 4);
    if (!in_pairs(k->g))
        return side == ROWS ? row : mul(column_pair, 2);
    if (!k->g->swapped)
        return side == ROWS ? row : column_pair;
    return side == ROWS ? quot(row, 2) : mad(column_pair, 2, rem(row, 2));
}

Val in_outputs(const Gemm *g, Side side, Val position)
{
    return quot(position, side == weight_side(g) ? halving(g) : 1);
}

void trade(Emit *e, Val first, Val second, Val is_upper, int distance)
{
    SCOPE(e) {
        Val traded = ptx_declare(e, "traded", first.type, 0);
        op(e, "shfl.sync.bfly.b32 $, $, $, 31, 0xFFFFFFFF;", traded,
           choose(is_upper, first, second), distance);
        set(e, first, choose(is_upper, traded, first));
        set(e, second, choose(is_upper, second, traded));
    }
}

/* A gate row and its up row lie four lanes apart, each with two tokens. Each keeps one token. */
void join_gates(Emit *e, const Kernel *k, Fragment f)
{
    if (!in_pairs(k->g) || !k->g->swapped)
        return;
    LET(e, holds_ups, ne(band(k->lane, 4), 0));
    for (int i = 0; i < f.acc.count; i += 2)
        trade(e, at(f.acc, i), at(f.acc, i + 1), holds_ups, 4);
}
