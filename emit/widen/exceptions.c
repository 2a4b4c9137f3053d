#include "emit/widen/exceptions.h"
#include "emit/load/block_scales.h"
#include "emit/ptx/bf12.h"

enum { FOLLOWERS = 2 };

/* Which of the quad's rows this lane follows. */
static Val followed_by(Val lane)
{
    return quot(rem(lane, QUAD), FOLLOWERS);
}

ExceptionCursor exception_cursor_open(Emit *e, const Kernel *k)
{
    ExceptionCursor c = {.k = k};
    c.next = ptx_declare(e, "next_exception", S32, 0);
    c.end = ptx_declare(e, "exceptions_end", S32, 0);
    c.held = ptx_declare(e, "exception", S32, EXCEPTION_WORDS);
    c.k_tile = ptx_declare(e, "widened_k_tile", S32, 0);
    return c;
}

static void fetch(Emit *e, const ExceptionCursor *c)
{
    View list = view(c->k->entry, TENSOR_EXCEPTIONS, TYPE_I64);
    set(e, at(c->held, EXCEPTION_COLUMN), INT32_MAX);
    WHEN(e, lt(c->next, c->end))
        op(e, "ld.global.v2.b32 {$}, [$];", c->held, address_of(list, 0, 0, c->next));
}

void read_heads(Emit *e, const ExceptionCursor *c, const Tile *tile, Val row, Val scales)
{
    const Kernel *k = c->k;
    Val own = tensor_row(k, tile, ROWS, mad(followed_by(k->lane), ROWS_APART, row));
    REGS(e, head, S32, HEAD_WORDS);
    op(e, "ld.global.v2.b32 {$}, [$];", head,
       address_of(view(k->entry, TENSOR_SCALE_B, TYPE_I32), tile->batch, own, 0));
    set(e, c->next, add(at(head, HEAD_FIRST), rem(k->lane, FOLLOWERS)));
    set(e, c->end, add(at(head, HEAD_FIRST), shr(at(head, HEAD_COUNT), HEAD_COUNT_SHIFT)));
    set(e, at(c->held, EXCEPTION_FLIPS), 0);
    fetch(e, c);
    LET(e, scale, bf12_scale(at(head, HEAD_COUNT)));
    LET(e, quad, band(k->lane, -QUAD));
    set(e, scales,
        bor(from_lane(e, scale, quad), shl(from_lane(e, scale, add(quad, FOLLOWERS)), 16)));
}

static Val lanes_due(Emit *e, const ExceptionCursor *c, Val end)
{
    return ballot(e, lt(at(c->held, EXCEPTION_COLUMN), end));
}

void apply_exceptions(Emit *e, const ExceptionCursor *c, int depth, Val operand)
{
    Val lane = c->k->lane;
    LET(e, first, mad(c->k_tile, c->k->g->tile.k, depth));
    Val end = add(first, operand.count / OWN_ROWS * PAIR_APART);
    VAR(e, due, lanes_due(e, c, end));
    WHILE(e, ne(due, 0)) {
        LET(e, holder, expr(e, S32, "bfind.u32 $, $;", due));
        LET(e, within, sub(from_lane(e, at(c->held, EXCEPTION_COLUMN), holder), first));
        LET(e, flips, from_lane(e, at(c->held, EXCEPTION_FLIPS), holder));
        Val owner = add(band(holder, -QUAD), shr(band(within, PAIR_APART - 1), 1));
        LET(e, place,
            choose(both(eq(lane, owner), ge(within, 0)),
                   mad(quot(within, PAIR_APART), OWN_ROWS, followed_by(holder)), -1));
        LET(e, in_pair, shl(flips, mul(band(within, 1), 16)));
        for (int i = 0; i < operand.count; i++)
            set(e, at(operand, i), bxor(at(operand, i), choose(eq(place, i), in_pair, 0)));
        WHEN(e, eq(lane, holder)) {
            set(e, c->next, add(c->next, FOLLOWERS));
            fetch(e, c);
        }
        set(e, due, lanes_due(e, c, end));
    }
}
