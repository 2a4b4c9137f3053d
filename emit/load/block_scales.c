#include "emit/load/block_scales.h"
#include "emit/load/cp_async.h"

enum { SCALE_BYTES = 4 };

Val tensor_row(const Kernel *k, const Tile *tile, Side side, Val offset)
{
    Val position = add(tile->origin[side], offset);
    if (side == token_side(k->g))
        return min(position, sub(tile->token_end, 1));
    return min(row_in_memory(k, position), sub(k->n, 1));
}

View scales_of(const Kernel *k, Side side)
{
    const Operand *o = &k->g->operands[side];
    return view(k->entry, o->scales, o->format.scale_type);
}

/* So many neighbours along a side have one scale. */
static int sharing(const Gemm *g, Side side)
{
    return side == token_side(g) ? 1 : g->pipeline.scale_rows;
}

Val nth_scale(const Kernel *k, int round)
{
    return add(k->g->warps.cp_async ? cp_async_thread(k) : k->lane, round * scale_threads(k->g));
}

Val has_nth_scale(const Kernel *k, int round, int count)
{
    return count < (round + 1) * scale_threads(k->g) ? lt(nth_scale(k, round), count) : V(true);
}

/* Each side has a table. */
static int scale_count(const Gemm *g, int side)
{
    return along(g->tile, side) / sharing(g, side);
}

static Val first_scale(const Kernel *k, const Tile *tile, int side, Val nth)
{
    Val row = tensor_row(k, tile, side, mul(nth, sharing(k->g, side)));
    return address_of(scales_of(k, side), tile->batch,
                      quot(row, k->g->operands[side].format.block_rows), 0);
}

static void copy_from(Emit *e, const Kernel *k, const ScaleSources *s, Val k_tile, Val table)
{
    const Gemm *g = k->g;
    for (Side side = 0; side < SIDES; side++)
        SCOPE(e) {
            int first = side == token_side(g) ? 0 : scale_count(g, token_side(g));
            LET(e, bytes, choose(lt(mul(k_tile, g->tile.k), k->depth), SCALE_BYTES, 0));
            LET(e, along_k, mul(mul(k_tile, bytes), scales_of(k, side).column_stride));
            FOR_SCALE_ROUNDS(e, k, round, scale_count(g, side))
                op(e, "cp.async.ca.shared.global [$], [$], 4, $;",
                   mad(add(nth_scale(k, round), first), SCALE_BYTES, table),
                   add(s->first[side][round], along_k), bytes);
        }
}

const ScaleCopier block_scale_copier = {scale_count, first_scale, copy_from};

/* How far an accumulator lies from the lane's first, and which of the lane's scales it has. */
static int offset_of(Side side, int sum)
{
    return side == ROWS ? sum / 2 % 2 * 8 : sum / 4 * 8 + sum % 2;
}

static int scale_index(const Gemm *g, Side side, Val acc, int sum)
{
    if (side == ROWS)
        return sharing(g, ROWS) >= FRAGMENT_ROWS ? 0 : sum / 2 % 2;
    int span = power_of_two_in(2 * (int64_t)acc.count, sharing(g, COLUMNS));
    return span >= 8 ? offset_of(COLUMNS, sum) / span : sum / 4 * 2 + sum % 2;
}

BlockScales read_scales(Emit *e, const Kernel *k, Val slot_scales, Fragment f)
{
    const Gemm *g = k->g;
    BlockScales scales = {0};
    for (Side side = 0; side < SIDES && promotion_scales(g); side++) {
        int acc = f.acc.count, shared = sharing(g, side);
        Val in_block = side == ROWS ? quot(k->lane, 4) : mul(rem(k->lane, 4), 2);
        Val table =
            add(slot_scales, side == token_side(g) ? 0 : along(g->tile, !side) * SCALE_BYTES);
        scales.of[side] = ptx_declare(e, "scale", F32, scale_index(g, side, f.acc, acc - 1) + 1);
        for (int sum = 0, next = 0; sum < acc; sum++) {
            if (scale_index(g, side, f.acc, sum) != next)
                continue;
            Val position =
                add(add(f.corner[side], shared < 8 ? in_block : V(0)), offset_of(side, sum));
            op(e, "ld.shared.f32 $, [$];", at(scales.of[side], next++),
               mad(quot(position, shared), SCALE_BYTES, table));
        }
    }
    return scales;
}

void add_scaled(Emit *e, const Gemm *g, const BlockScales *scales, Val acc, Val products)
{
    for (int i = 0; i < acc.count; i++) {
        Val sum = at(acc, i), product = at(products, i);
        if (!promotion_scales(g)) {
            set(e, sum, add(sum, product));
            continue;
        }
        Val scale = mul(at(scales->of[ROWS], scale_index(g, ROWS, acc, i)),
                        at(scales->of[COLUMNS], scale_index(g, COLUMNS, acc, i)));
        set(e, sum, mad(product, scale, sum));
    }
}
