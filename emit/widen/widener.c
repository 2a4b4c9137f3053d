#include "emit/widen/widener.h"
#include "emit/load/cp_async.h"
#include "emit/ptx/bf12.h"
#include "emit/widen/decode.h"

/* 16 bytes of a row are a run of 32 codes of 4 bits, which give each lane of a quad 4 pairs. */
enum { RUN = 32, RUN_BYTES = 16 };

static const Operand *weights_of(const Widener *w)
{
    return &w->k->g->operands[ROWS];
}

static bool is_bf12(const Operand *o)
{
    return o->format.type == TYPE_BF12;
}

/* Shuffled codes and bf12 lie as ldmatrix hands them out. */
static bool lies_in_fragments(const Operand *o)
{
    return o->format.shuffled || is_bf12(o);
}

static int bytes_of(const Operand *o, int depth)
{
    return (int)stored_length(o->format.type, depth) * bits_of(o) / 8;
}

Widener widener_open(Emit *e, const Kernel *k, Val first_row)
{
    const Operand *o = &k->g->operands[ROWS];
    bool shuffled = lies_in_fragments(o);
    Val line = add(first_row, shuffled ? rem(k->lane, FRAGMENT_ROWS) : quot(k->lane, QUAD));
    Val byte = shuffled          ? mul(quot(k->lane, FRAGMENT_ROWS), RUN_BYTES)
               : bits_of(o) == 8 ? mul(rem(k->lane, QUAD), 2)
                                 : V(0);
    int chunk = k->g->widening.chunk;
    Widener w = {.k = k};
    comment(e, "The shuffle stops the assembler from working this out again in every K tile.");
    w.place = ptx_let(e, "code_place", from_lane(e, swizzled(o, line, byte), k->lane));
    w.codes = ptx_declare(e, "codes", S32,
                          shuffled ? bytes_of(o, chunk) / RUN_BYTES * OWN_ROWS : chunk / 4);
    w.groups = group_reader_open(e, k, first_row);
    if (is_bf12(o))
        w.exceptions = exception_cursor_open(e, k);
    return w;
}

void widener_begin_tile(Emit *e, const Widener *w, const Tile *tile)
{
    group_reader_begin_tile(e, &w->groups, tile);
    if (is_bf12(weights_of(w)))
        SCOPE(e)
            read_heads(e, &w->exceptions, tile, w->groups.row, w->groups.scale);
}

/* Of the lane's codes so many bytes along its `h`th row. */
static Val code_address(const Operand *o, Val first, int h, int byte)
{
    int panel = byte / o->swizzle, within = byte % o->swizzle;
    return add(bxor(first, within & -RUN_BYTES),
               (panel * o->lines + h * ROWS_APART) * o->swizzle + within % RUN_BYTES);
}

/* Of codes as they are stored, a quad reads all that it shares. */
void read_chunk(Emit *e, const Widener *w, Val slot, Val k_tile, int depth)
{
    const Operand *o = weights_of(w);
    const PipelinePlan *pipeline = &w->k->g->pipeline;
    int byte = bytes_of(o, depth), step = bits_of(o) == 8 ? 1 : QUAD;
    int matrices = power_of_two_in(w->codes.count, 4);
    SCOPE(e) {
        LET(e, first, add(mad(slot, pipeline->tile_bytes, w->k->smem), w->place));
        for (int i = 0; lies_in_fragments(o) && i < w->codes.count; i += matrices)
            op(e, "ldmatrix.sync.aligned.m8n8.x$.shared.b16 {$}, [$];", matrices,
               slice(w->codes, i, matrices),
               code_address(o, first, 0, byte + i / OWN_ROWS * RUN_BYTES));
        for (int i = 0; !lies_in_fragments(o) && i * step < w->codes.count; i++)
            op(e, step == 1 ? "ld.shared.u16 $, [$];" : "ld.shared.v4.b32 {$}, [$];",
               slice(w->codes, i * step, step),
               code_address(o, first, i % OWN_ROWS,
                            byte + i / OWN_ROWS * (step == 1 ? PAIR_APART : RUN_BYTES)));
    }
    if (depth == 0 && is_bf12(o))
        set(e, w->exceptions.k_tile, k_tile);
    else if (depth == 0)
        read_groups(e, &w->groups,
                    mad(slot, pipeline->scale_bytes, reserved(w->k, pipeline->scales)), k_tile);
}

/* The register with the pair at this depth of the `h`th row. */
static Val word_with(const Widener *w, int depth, int h)
{
    int within = depth % w->k->g->widening.chunk, run = within / RUN * OWN_ROWS + h;
    if (bits_of(weights_of(w)) == 8)
        return at(w->codes, within / PAIR_APART * OWN_ROWS + h);
    return at(w->codes,
              weights_of(w)->format.shuffled ? run : run * QUAD + within % RUN / PAIR_APART);
}

/* As stored, a lane's pair is one byte of each word. Shuffled, pair j is nibbles j and j + 4. */
static IntegerCodes integers_at(Emit *e, const Widener *w, Val word, int j)
{
    bool is_odd = j % 2;
    if (bits_of(weights_of(w)) == 8)
        return (IntegerCodes){permute(e, word, 0, 0x4140), .bits = 8};
    if (weights_of(w)->format.shuffled)
        return (IntegerCodes){shr(word, j / 2 * 8), 4, {is_odd, is_odd}};
    return (IntegerCodes){
        permute(e, word, 0, mul(rem(w->k->lane, QUAD), 0x1111)), 4, {false, true}};
}

static Val e2m1_at(Emit *e, const Widener *w, Val word, int j)
{
    Val raised = shl(word, RAISED_BITS);
    if (weights_of(w)->format.shuffled)
        return permute(e, j % 2 ? word : raised, 0, 0xA280 + j / 2 * 0x1111);
    return permute(e, raised, word, mad(rem(w->k->lane, QUAD), 0x1111, 0xC480));
}

static Val offsets_for(Emit *e, const GroupReader *r, IntegerCodes codes, int h)
{
    Val low = at(r->offsets, codes.is_raised[0] % r->offsets.count);
    Val high = at(r->offsets, codes.is_raised[1] % r->offsets.count);
    return low.index == high.index ? doubled(e, low, h)
                                   : permute(e, low, high, h ? 0x7632 : 0x5410);
}

static Val bf12_at(const Widener *w, int depth, int h)
{
    Val words[BF12_WORDS];
    for (int i = 0; i < BF12_WORDS; i++)
        words[i] =
            at(w->codes, (depth % w->k->g->widening.chunk / RUN * BF12_WORDS + i) * OWN_ROWS + h);
    return bf12_pair(words, depth % RUN / PAIR_APART);
}

static Val exact_pair(Emit *e, const Widener *w, int depth, int h)
{
    const Widening *plan = &w->k->g->widening;
    const GroupReader *r = &w->groups;
    DataType type = weights_of(w)->format.type;
    if (type == TYPE_BF12)
        return bf12_at(w, depth, h);
    Val word = word_with(w, depth, h);
    int j = depth % RUN / PAIR_APART;
    if (type == TYPE_E2M1)
        return decode_e2m1(e, &plan->recipe, e2m1_at(e, w, word, j));
    if (!type_is_integer_code(type))
        return decode_fp8(e, plan, type, word);
    IntegerCodes codes = integers_at(e, w, word, j);
    if (plan->recipe.method != WIDEN_IN_ONE_FMA)
        return decode_integers(e, &plan->recipe, codes, offsets_for(e, r, codes, h));
    Val scale = doubled(e, codes.is_raised[0] ? r->raised_scale : r->scale, h);
    return pair_fma(e, TYPE_BF16, masked(codes), scale, offsets_for(e, r, codes, h));
}

static Val scaled_pair(Emit *e, const Widener *w, Val exact, int h)
{
    const Gemm *g = w->k->g;
    const GroupReader *r = &w->groups;
    DataType from = g->widening.recipe.exact, to = g->operands[COLUMNS].format.type;
    if (g->widening.recipe.method == WIDEN_BY_SCALE)
        return pair_mul(e, to, exact, doubled(e, r->scale, h));
    if (g->widening.recipe.method == WIDEN_BY_TWO_PARTS)
        return pair_fma(e, to, exact, doubled(e, r->scale, h),
                        pair_mul(e, to, exact, doubled(e, r->low_part, h)));
    Val scale = g->widening.groups ? at(r->scale, h) : V(1.0);
    return pack(e, to, mul(unpack(e, from, exact, 0), scale),
                mul(unpack(e, from, exact, 1), scale));
}

void widen(Emit *e, const Widener *w, int depth, Val operand)
{
    const Widening *plan = &w->k->g->widening;
    int group = weights_of(w)->format.block_k;
    bool is_done =
        plan->recipe.method == WIDEN_AS_THEY_ARE || plan->recipe.method == WIDEN_IN_ONE_FMA;
    for (int i = 0; i < operand.count; i++) {
        int k = depth + i / OWN_ROWS * PAIR_APART, h = i % OWN_ROWS;
        if (plan->groups && k % group == 0 && h == 0)
            enter_group(e, &w->groups, k / group);
        set(e, at(operand, i), exact_pair(e, w, k, h));
        if (!is_done)
            set(e, at(operand, i), scaled_pair(e, w, at(operand, i), h));
    }
    if (is_bf12(weights_of(w)))
        SCOPE(e)
            apply_exceptions(e, &w->exceptions, depth, operand);
}

void finish_reading(Emit *e)
{
    op(e, "fence.proxy.async.shared::cta;");
    sync_warp(e);
}
