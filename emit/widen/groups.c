#include "emit/widen/groups.h"
#include "emit/load/weight_scales.h"
#include "emit/widen/decode.h"

enum { WORD = 4 };

/* That the two rows' entries of one group take. */
static int words_of(const GroupTable *table)
{
    return table->type == TYPE_F32 ? OWN_ROWS : 1;
}

static bool shift_varies(const Widening *w, const GroupTable *table)
{
    return table->shifts && w->groups * size_of_entry(table) % WORD;
}

static void set_offsets(Emit *e, const GroupReader *r, Val zero_points)
{
    for (int raised = 0; raised < r->offsets.count; raised++)
        set(e, at(r->offsets, raised),
            zero_point_offsets(e, r->k->g->widening.recipe.exact, zero_points, raised));
}

GroupReader group_reader_open(Emit *e, const Kernel *k, Val first_row)
{
    const Widening *w = &k->g->widening;
    const Format *format = &k->g->operands[ROWS].format;
    GroupReader r = {k, .row = add(first_row, quot(k->lane, QUAD))};
    for (int i = 0; i < w->table_count; i++) {
        const GroupTable *table = &w->tables[i];
        r.places[i] = ptx_declare(e, i ? "zero_place" : "scale_place", S32, OWN_ROWS);
        if (shift_varies(w, table))
            r.shifts[i] = ptx_declare(e, i ? "zero_shift" : "scale_shift", S32, OWN_ROWS);
        r.held[i] = ptx_declare(e, i ? "zeros" : "scales", S32,
                                CEIL_DIV(w->groups, QUAD) * words_of(table));
    }
    WideningMethod method = w->recipe.method;
    if (w->groups || format->type == TYPE_BF12)
        r.scale = method == WIDEN_THROUGH_F32 ? ptx_declare(e, "scale", F32, OWN_ROWS)
                                              : ptx_declare(e, "scale", S32, 0);
    if (method == WIDEN_BY_TWO_PARTS)
        r.low_part = ptx_declare(e, "low_part", S32, 0);
    if (method == WIDEN_IN_ONE_FMA)
        r.raised_scale = ptx_declare(e, "raised_scale", S32, 0);
    if (!type_is_integer_code(format->type))
        return r;
    bool needs_two = format->type == TYPE_INT4 && w->recipe.exact == TYPE_F16;
    r.offsets = ptx_declare(e, "offset", S32, 1 + needs_two);
    if (!format->has_zero_points && method != WIDEN_IN_ONE_FMA)
        set_offsets(e, &r, expr(e, S32, "mov.b32 $, $;", 0x10001 << (type_bits(format->type) - 1)));
    return r;
}

void group_reader_begin_tile(Emit *e, const GroupReader *r, const Tile *tile)
{
    const Widening *w = &r->k->g->widening;
    for (int i = 0; i < w->table_count; i++)
        for (int h = 0; h < OWN_ROWS; h++) {
            const GroupTable *table = &w->tables[i];
            Val row = add(r->row, h * ROWS_APART), group = rem(r->k->lane, MIN(w->groups, QUAD));
            Val place = mad(row, table->pitch, mad(group, size_of_entry(table), table->offset));
            Val shift = table->shifts
                            ? band(narrow(groups_source(r->k, tile, table, row)), WORD - 1)
                            : V(0);
            if (shift_varies(w, table))
                set(e, at(r->shifts[i], h), shift);
            set(e, at(r->places[i], h), shift_varies(w, table) ? place : add(place, shift));
        }
}

static Val in_floats(Emit *e, DataType type, Val scales, int h, int exponent)
{
    return mul(unpack(e, type, scales, h), power_of_two(exponent));
}

/* Scales of one byte become 16-bit numbers before they are shared. Of e4m3, the weights' type. */
static void join_rows(Emit *e, const Gemm *g, const GroupTable *table, Val joined, Val entries)
{
    const WideningRecipe *recipe = &g->widening.recipe;
    Val first = at(entries, 0), second = at(entries, 1);
    int exponent = recipe->code_shift - recipe->weight_shift;
    if (table->type != TYPE_E4M3) {
        set(e, joined, mad(second, 1 << 16, first));
        if (table->type == TYPE_UE8M0)
            set(e, joined, decode_ue8m0(e, joined));
        return;
    }
    set(e, joined, decode_fp8(e, &g->widening, TYPE_E4M3, mad(second, 1 << 8, first)));
    set(e, joined,
        recipe->exact == TYPE_F16 ? pair_scaled(e, TYPE_F16, joined, exponent)
                                  : pack(e, TYPE_BF16, in_floats(e, TYPE_F16, joined, 0, exponent),
                                         in_floats(e, TYPE_F16, joined, 1, exponent)));
}

static void read_table(Emit *e, const GroupReader *r, int i, Val slot_scales, Val k_tile)
{
    const Gemm *g = r->k->g;
    const GroupTable *table = &g->widening.tables[i];
    int size = size_of_entry(table), words = words_of(table);
    Val read = words == OWN_ROWS ? V(0) : ptx_declare(e, "entry", S32, OWN_ROWS);
    for (int run = 0; run * words < r->held[i].count; run++) {
        Val entries = words == OWN_ROWS ? slice(r->held[i], run * words, words) : read;
        for (int h = 0; h < OWN_ROWS; h++) {
            Val place = add(slot_scales, at(r->places[i], h));
            if (shift_varies(&g->widening, table))
                place = add(place,
                            rem(add(at(r->shifts[i], h), groups_offset(g, table, k_tile)), WORD));
            op(e, "ld.shared.u$ $, [$];", 8 * size, at(entries, h), add(place, run * QUAD * size));
        }
        if (words == 1)
            join_rows(e, g, table, at(r->held[i], run), entries);
    }
}

void read_groups(Emit *e, const GroupReader *r, Val slot_scales, Val k_tile)
{
    for (int i = 0; i < r->k->g->widening.table_count; i++)
        SCOPE(e)
            read_table(e, r, i, slot_scales, k_tile);
}

/* One of the words of the K tile's `nth` group, from the lane of our quad that has read it. */
static Val borrowed(Emit *e, const GroupReader *r, int table, int nth, int word)
{
    enum { WITHIN_QUAD = (WARP - QUAD) << 8 | (WARP - 1) };
    const Widening *w = &r->k->g->widening;
    Val held = at(r->held[table], nth / QUAD * words_of(&w->tables[table]) + word);
    return w->groups == 1 ? held
                          : expr(e, S32, "shfl.sync.idx.b32 $, $, $, $, 0xFFFFFFFF;", held,
                                 nth % QUAD, WITHIN_QUAD);
}

/* The leading 8 bits of each scale, and the other 3. */
static void split_scales(Emit *e, const GroupReader *r, Val scales, int exponent)
{
    REGS(e, whole, F32, OWN_ROWS);
    for (int h = 0; h < OWN_ROWS; h++)
        set(e, at(whole, h), in_floats(e, TYPE_F16, scales, h, exponent));
    set(e, r->scale, permute(e, at(whole, 0), at(whole, 1), 0x7632));
    set(e, r->low_part,
        pack(e, TYPE_BF16, sub(at(whole, 0), unpack(e, TYPE_BF16, r->scale, 0)),
             sub(at(whole, 1), unpack(e, TYPE_BF16, r->scale, 1))));
}

static void set_scales(Emit *e, const GroupReader *r, int nth)
{
    const WideningRecipe *recipe = &r->k->g->widening.recipe;
    DataType stored = r->k->g->widening.tables[SCALE_TABLE].type;
    int exponent = stored == TYPE_E4M3 ? 0 : recipe->code_shift - recipe->weight_shift;
    LET(e, scales, borrowed(e, r, SCALE_TABLE, nth, 0));
    if (stored == TYPE_F32) {
        set(e, at(r->scale, 0), scales);
        set(e, at(r->scale, 1), borrowed(e, r, SCALE_TABLE, nth, 1));
    } else if (recipe->method == WIDEN_THROUGH_F32) {
        for (int h = 0; h < OWN_ROWS; h++)
            set(e, at(r->scale, h), unpack(e, stored == TYPE_F16 ? stored : TYPE_BF16, scales, h));
    } else if (recipe->method == WIDEN_BY_TWO_PARTS) {
        split_scales(e, r, scales, exponent);
    } else {
        set(e, r->scale, pair_scaled(e, recipe->exact, scales, exponent));
    }
    if (recipe->method == WIDEN_IN_ONE_FMA) {
        double zero_point = -8 * power_of_two(-recipe->weight_shift);
        set(e, r->raised_scale, pair_scaled(e, TYPE_BF16, scales, exponent - RAISED_BITS));
        set(e, at(r->offsets, 0),
            pair_mul(e, TYPE_BF16, scales, constant_pair(e, TYPE_BF16, zero_point, zero_point)));
    }
}

void enter_group(Emit *e, const GroupReader *r, int nth)
{
    SCOPE(e) {
        set_scales(e, r, nth);
        if (r->k->g->operands[ROWS].format.has_zero_points)
            set_offsets(e, r, ptx_let(e, "zero_points", borrowed(e, r, ZERO_TABLE, nth, 0)));
    }
}
