#include "emit/rowwise/packing.h"
#include "emit/ptx/bf12.h"
#include "emit/ptx/pair.h"
#include "src/plan/spec/gemm.h"

enum { PIECE_BYTES = 16 };

/* Exponents, as a bf16 has them. A scale's reciprocal must be normal too. */
enum { OF_ONE = 127, OF_INFINITY = 255, LARGEST_CODE = 15, LARGEST_SCALE = 2 * OF_ONE - 1 };

typedef struct {
    const Worker *w;
    View list;
    Val length, values, codes, head; /* the last three are addresses */
} PackedRow;

static Val times_power(Emit *e, Val pair, Val exponent)
{
    return pair_mul(e, TYPE_BF16, pair, mul(exponent, 0x10001 << BF16_MANTISSA));
}

static Val encoded(Emit *e, Val pair, Val scale)
{
    return bf12_masked(times_power(e, pair, sub(2 * OF_ONE, scale)));
}

/* What its code gets wrong of one value. */
static Val flips_of(Emit *e, Val value, Val scale)
{
    return bxor(value, times_power(e, encoded(e, value, scale), scale));
}

static Val value_address(const PackedRow *r, Val column)
{
    return mad(wide(column), 2, r->values);
}

/* Past the row's end, 0. */
static Val load_value(Emit *e, const PackedRow *r, Val column)
{
    VAR(e, value, 0);
    WHEN(e, lt(column, r->length))
        op(e, "ld.global.u16 $, [$];", value, value_address(r, column));
    return value;
}

static Val count_exceptions(Emit *e, const PackedRow *r, Val scale)
{
    VAR(e, count, 0);
    FOR(e, column, r->w->lane, r->length, WARP)
        set(e, count,
            add(count, choose(ne(flips_of(e, load_value(e, r, column), scale), 0), 1, 0)));
    reduce_lanes(e, OP_ADD, count, WARP);
    return count;
}

/* The largest value usually decides. Where it is an outlier, it had better be the exception. */
static void choose_scale(Emit *e, const PackedRow *r, Val best, Val fewest)
{
    enum { ONE_IN = 2048, FEW = 8 };
    VAR(e, largest, LARGEST_CODE);
    FOR(e, column, r->w->lane, r->length, WARP) {
        LET(e, exponent, band(shr(load_value(e, r, column), BF16_MANTISSA), OF_INFINITY));
        set(e, largest, max(largest, choose(eq(exponent, OF_INFINITY), 0, exponent)));
    }
    reduce_lanes(e, OP_MAX, largest, WARP);
    VAR(e, scale, min(add(largest, OF_ONE - LARGEST_CODE), LARGEST_SCALE));
    set(e, best, scale);
    set(e, fewest, INT32_MAX);
    WHILE(e, both(ge(scale, OF_ONE), gt(fewest, add(quot(r->length, ONE_IN), 1)))) {
        Val count = count_exceptions(e, r, scale);
        set(e, best, choose(lt(count, fewest), scale, best));
        set(e, fewest, min(fewest, count));
        /* Once the bulk overflows, no smaller scale will do. */
        set(e, scale, choose(gt(sub(count, fewest), add(fewest, FEW)), 0, sub(scale, 1)));
    }
}

/* A quad takes a run. */
#define FOR_RUNS(e, run, r) \
    FOR(e, run, quot((r)->w->lane, QUAD), cdiv((r)->length, BF12_RUN), WARP / QUAD)

static Val column_of(const PackedRow *r, Val run, int pair, int half)
{
    return add(mad(run, BF12_RUN, mul(rem(r->w->lane, QUAD), 2)), pair * PAIR_APART + half);
}

static Val word_address(const PackedRow *r, Val run, int nth)
{
    Val first = mad(wide(run), BF12_RUN_BYTES, add(r->codes, mul(rem(r->w->lane, QUAD), 4)));
    return add(first, nth * PIECE_BYTES);
}

static void write_codes(Emit *e, const PackedRow *r, Val scale)
{
    FOR_RUNS(e, run, r) {
        REGS(e, pairs, S32, BF12_PAIRS);
        for (int i = 0; i < BF12_PAIRS; i++) {
            Val low = load_value(e, r, column_of(r, run, i, 0));
            Val high = load_value(e, r, column_of(r, run, i, 1));
            set(e, at(pairs, i), encoded(e, bor(low, shl(high, 16)), scale));
        }
        for (int i = 0; i < BF12_WORDS; i++)
            op(e, "st.global.b32 [$], $;", word_address(r, run, i), bf12_word(pairs, i));
    }
}

static void write_exceptions(Emit *e, const PackedRow *r, Val scale, Val first)
{
    VAR(e, next, first);
    FOR(e, begin, 0, r->length, WARP) {
        LET(e, column, add(begin, r->w->lane));
        LET(e, flips, flips_of(e, load_value(e, r, column), scale));
        LET(e, lanes, ballot(e, ne(flips, 0)));
        Val before = count_bits(e, band(lanes, special(e, "%lanemask_lt")));
        WHEN(e, ne(flips, 0))
            op(e, "st.global.v2.b32 [$], {$, $};", address_of(r->list, 0, 0, add(next, before)),
               column, flips);
        set(e, next, add(next, count_bits(e, lanes)));
    }
}

/* A row whose exceptions find no room gets an infinite scale, so that nobody takes it for right. */
static void pack_row(Emit *e, const PackedRow *r)
{
    Val room = param(e, r->w->entry, "room");
    REG(e, scale, S32);
    REG(e, count, S32);
    choose_scale(e, r, scale, count);
    write_codes(e, r, scale);
    VAR(e, taken, wide(0));
    WHEN(e, both(eq(r->w->lane, 0), gt(count, 0)))
        op(e, "atom.global.add.u64 $, [$], $;", taken, r->list.data,
           wide(choose(gt(count, MOST_IN_A_ROW), room, count)));
    LET(e, first, uniform(e, narrow(min(taken, wide(room)))));
    LET(e, fits, both(le(count, sub(room, first)), le(count, MOST_IN_A_ROW)));
    WHEN(e, eq(r->w->lane, 0))
        op(e, "st.global.v2.b32 [$], {$, $};", r->head, first,
           choose(fits, bor(shl(count, HEAD_COUNT_SHIFT), scale), OF_INFINITY));
    IF(e, both(fits, gt(count, 0)))
        write_exceptions(e, r, scale, first);
}

static void unpack_row(Emit *e, const PackedRow *r)
{
    REGS(e, head, S32, HEAD_WORDS);
    op(e, "ld.global.v2.b32 {$}, [$];", head, r->head);
    LET(e, scale, shr(bf12_scale(at(head, HEAD_COUNT)), BF16_MANTISSA));
    FOR_RUNS(e, run, r) {
        Val words[BF12_WORDS];
        for (int i = 0; i < BF12_WORDS; i++)
            words[i] =
                ptx_let(e, "word", expr(e, S32, "ld.global.b32 $, [$];", word_address(r, run, i)));
        for (int i = 0; i < BF12_PAIRS; i++) {
            LET(e, pair, times_power(e, bf12_pair(words, i), scale));
            for (int half = 0; half < 2; half++)
                WHEN(e, lt(column_of(r, run, i, half), r->length))
                    op(e, "st.global.u16 [$], $;", value_address(r, column_of(r, run, i, half)),
                       shr(pair, 16 * half));
        }
    }
    sync_warp(e);
    FOR(e, nth, r->w->lane, shr(at(head, HEAD_COUNT), HEAD_COUNT_SHIFT), WARP) {
        REGS(e, exception, S32, EXCEPTION_WORDS);
        op(e, "ld.global.v2.b32 {$}, [$];", exception,
           address_of(r->list, 0, 0, add(at(head, HEAD_FIRST), nth)));
        Val column = at(exception, EXCEPTION_COLUMN), value = load_value(e, r, column);
        op(e, "st.global.u16 [$], $;", value_address(r, column),
           bxor(value, at(exception, EXCEPTION_FLIPS)));
    }
}

void packing_kernel(Emit *e, const Worker *w, Bf12Step step)
{
    PackedRow r = {.w = w, .list = view(w->entry, TENSOR_EXCEPTIONS, TYPE_I64)};
    pdl_wait(e, w->pdl);
    if (step == BF12_CLEAR) {
        WHEN(e, eq(w->thread, 0))
            op(e, "st.global.u64 [$], 1;", r.list.data);
        return;
    }
    bool packs = step == BF12_PACK;
    int warps = w->threads / WARP;
    r.length = param(e, w->entry, "K");
    FOR(e, row, mad(special(e, "%ctaid.x"), warps, w->warp), param(e, w->entry, "M"),
        mul(special(e, "%nctaid.x"), warps)) {
        r.values =
            ptx_let(e, "values",
                    address_of(view(w->entry, packs ? TENSOR_A : TENSOR_C, TYPE_BF16), 0, row, 0));
        r.codes =
            ptx_let(e, "codes",
                    address_of(view(w->entry, packs ? TENSOR_C : TENSOR_A, TYPE_BF12), 0, row, 0));
        r.head =
            ptx_let(e, "head",
                    address_of(view(w->entry, packs ? TENSOR_SCALE_C : TENSOR_SCALE_A, TYPE_I32), 0,
                               row, 0));
        (packs ? pack_row : unpack_row)(e, &r);
    }
}
