#include "emit/moe/sort.h"
#include "emit/ptx/convert.h"
#include "src/plan/spec/gemm.h"

enum { NO_KEY = -1 };

typedef struct {
    const Worker *w;
    const Sort *plan;
    Val keys_per_row, bins;
    Val begin, end; /* of this warp's keys */
    Val bin;
} Sorter;

static Val element_of(const Sorter *s, Tensor tensor, DataType type, Val index)
{
    return address_of(view(s->w->entry, tensor, type), 0, quot(index, s->keys_per_row),
                      rem(index, s->keys_per_row));
}

/* Negative numbers count as large. */
static Val at_most(Emit *e, Val key, Val limit)
{
    if (key.type == U64)
        return narrow(expr(e, U64, "min.u64 $, $, $;", key, wide(limit)));
    return expr(e, S32, "min.u32 $, $, $;", key, limit);
}

static Val index_of(const Sorter *s, Val first, int i)
{
    return add(add(first, s->w->lane), i * WARP);
}

/* A key that names no bin becomes `bins`. Past the warp's last there is NO_KEY. */
static Val load_keys(Emit *e, const Sorter *s, Val first)
{
    const Sort *plan = s->plan;
    const Entry *entry = s->w->entry;
    Val limit = plan->mapped ? param(e, entry, "global_experts") : s->bins;
    REGS(e, key, S32, plan->unroll);
    for (int i = 0; i < key.count; i++) {
        Val index = min(index_of(s, first, i), sub(s->end, 1));
        Val id =
            load_integer(e, plan->key_type, element_of(s, TENSOR_TOPK_IDS, plan->key_type, index));
        set(e, at(key, i), at_most(e, id, limit));
    }
    for (int i = 0; i < key.count && plan->mapped; i++)
        SCOPE(e) {
            View map = view(entry, TENSOR_EXPERT_MAP, plan->map_type);
            VAR(e, local, map.type == TYPE_I64 ? wide(s->bins) : s->bins);
            WHEN(e, lt(at(key, i), limit))
                set(e, local, load_integer(e, map.type, address_of(map, 0, 0, at(key, i))));
            set(e, at(key, i), at_most(e, local, s->bins));
        }
    for (int i = 0; i < key.count; i++)
        set(e, at(key, i), choose(lt(index_of(s, first, i), s->end), at(key, i), NO_KEY));
    return key;
}

static Val warp_sum(Emit *e, Val v)
{
    return expr(e, S32, "redux.sync.add.s32 $, $, 0xFFFFFFFF;", v);
}

typedef struct {
    Val own;  /* keys of the bin that this warp has */
    Val next; /* where the first of them goes */
    Val bin_end;
} Counts;

static Counts count_keys(Emit *e, const Sorter *s)
{
    const Worker *w = s->w;
    VAR(e, smaller, 0);
    VAR(e, own, 0);
    FOR(e, first, s->begin, s->end, s->plan->unroll * WARP) {
        Val key = load_keys(e, s, first);
        for (int i = 0; i < key.count; i++) {
            WHEN(e, expr(e, PRED, "setp.lo.u32 $, $, $;", at(key, i), s->bin))
                set(e, smaller, add(smaller, 1));
            WHEN(e, eq(at(key, i), s->bin))
                set(e, own, add(own, 1));
        }
    }
    set(e, smaller, warp_sum(e, smaller));
    set(e, own, warp_sum(e, own));
    if (w->threads == WARP)
        return (Counts){own, smaller, add(smaller, own)};

    comment(e, "Lane i learns warp i's counts.");
    WHEN(e, eq(w->lane, 0))
        op(e, "st.shared.v2.b32 [$], {$, $};", mad(w->warp, WARP_SLOT_BYTES, w->slots), smaller,
           own);
    sync_cta(e);
    VAR(e, its_smaller, 0);
    VAR(e, its_own, 0);
    WHEN(e, lt(w->lane, w->threads / WARP))
        op(e, "ld.shared.v2.b32 {$, $}, [$];", its_smaller, its_own,
           mad(w->lane, WARP_SLOT_BYTES, w->slots));
    VAR(e, next, warp_sum(e, add(its_smaller, choose(lt(w->lane, w->warp), its_own, 0))));
    LET(e, bin_end, warp_sum(e, add(its_smaller, its_own)));
    return (Counts){own, next, bin_end};
}

static void store_word(Emit *e, const Sorter *s, const char *vector, Val index, Val word)
{
    op(e, "st.global.b32 [$], $;", mad(wide(index), 4, param(e, s->w->entry, vector)), word);
}

static void place_key(Emit *e, const Sorter *s, Val index, Val position)
{
    const Sort *plan = s->plan;
    store_word(e, s, "row_index", position, quot(index, s->keys_per_row));
    if (plan->inverts)
        store_word(e, s, "positions", index, choose(lt(s->bin, s->bins), position, -1));
    if (plan->carries_weights) {
        REG(e, weight, F32);
        load_floats(e, weight, plan->weight_type,
                    element_of(s, TENSOR_TOPK_WEIGHTS, plan->weight_type, index), V(true));
        store_word(e, s, "row_weights", position, weight);
    }
}

static void place_keys(Emit *e, const Sorter *s, Counts counts)
{
    LET(e, lower_lanes, sub(shl(1, s->w->lane), 1));
    LET(e, last, add(counts.next, counts.own));
    VAR(e, first, s->begin);
    WHILE(e, lt(counts.next, last)) {
        Val key = load_keys(e, s, first);
        for (int i = 0; i < key.count; i++)
            SCOPE(e) {
                LET(e, is_ours, eq(at(key, i), s->bin));
                LET(e, ours, ballot(e, is_ours));
                IF(e, is_ours) {
                    LET(e, position, add(counts.next, count_bits(e, band(ours, lower_lanes))));
                    place_key(e, s, index_of(s, first, i), position);
                }
                set(e, counts.next, add(counts.next, count_bits(e, ours)));
            }
        set(e, first, add(first, key.count * WARP));
    }
}

void sort_kernel(Emit *e, const Worker *w, const Sort *plan)
{
    Sorter s = {w, plan, param(e, w->entry, "keys_per_row"), .bins = param(e, w->entry, "bins")};
    Val keys = param(e, w->entry, "keys");
    LET(e, share, mul(cdiv(keys, w->threads * plan->unroll), WARP * plan->unroll));
    s.begin = ptx_let(e, "begin", mul(w->warp, share));
    s.end = ptx_let(e, "end", min(add(s.begin, share), keys));
    pdl_wait(e, w->pdl);

    section(e, "A CTA takes a bin at a time. One more holds the keys that are out of range");
    FOR_ITEMS(e, bin, add(s.bins, 1)) {
        s.bin = bin;
        Counts counts = count_keys(e, &s);
        WHEN(e, both(eq(w->thread, 0), lt(bin, s.bins)))
            store_word(e, &s, "offsets", bin, counts.bin_end);
        place_keys(e, &s, counts);
        free_slots(e, w);
    }
}
