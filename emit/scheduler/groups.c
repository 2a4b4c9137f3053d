#include "emit/scheduler/groups.h"
#include "emit/ptx/convert.h"
#include "emit/scheduler/grid.h"

/* Entry i holds the tiles and the tokens that come before group i. */
enum { ENTRY_BYTES = 8, TILES_BEFORE = 0, TOKENS_BEFORE = 4 };

static Val table_entry(const Kernel *k, Val group)
{
    return mad(group, ENTRY_BYTES, reserved(k, k->g->schedule.group_table));
}

static Val read_table(Emit *e, const Kernel *k, Val group, int field)
{
    return expr(e, S32, "ld.shared.b32 $, [$];", add(table_entry(k, group), field));
}

/* Lanes with no lane so far below them get their own value. */
static Val from_below(Emit *e, Val v, int distance)
{
    return expr(e, S32, "shfl.sync.up.b32 $, $, $, 0, 0xFFFFFFFF;", v, distance);
}

/* Combines each lane's value with those of the lanes below it and with `carry`. */
static void scan(Emit *e, const Kernel *k, Operator combine, Val v, Val carry)
{
    for (int distance = 1; distance < WARP; distance *= 2) {
        Val below = choose(ge(k->lane, distance), from_below(e, v, distance), 0);
        set(e, v, val_binary(combine, v, below));
    }
    set(e, v, val_binary(combine, v, carry));
    op(e, "shfl.sync.idx.b32 $, $, 31, 31, 0xFFFFFFFF;", carry, v);
}

static void count_tiles(Emit *e, const Kernel *k)
{
    const Gemm *g = k->g;
    int groups = g->schedule.groups, rounds = CEIL_DIV(groups, WARP);
    section(e, "Count each group's tiles. Offsets that go back or past M make empty groups");
    IF(e, eq(k->warp, 0)) {
        if (!g->pdl.early_offsets)
            pdl_wait(e, k->pdl);
        View offsets = view(k->entry, TENSOR_OFFSETS, g->schedule.offset_type);
        REGS(e, ends, S32, rounds);
        for (int i = 0; i < rounds; i++) {
            Val address = address_of(offsets, 0, 0, min(add(k->lane, i * WARP), groups - 1));
            Val end = load_integer(e, offsets.type, address);
            set(e, at(ends, i), end.type == U64 ? narrow(min(max(end, 0), k->m)) : end);
        }

        VAR(e, tokens_so_far, 0);
        VAR(e, tiles_so_far, 0);
        WHEN(e, eq(k->lane, 0))
            op(e, "st.shared.v2.b32 [$], {$, $};", table_entry(k, V(0)), tiles_so_far,
               tokens_so_far);
        for (int i = 0; i < rounds; i++)
            SCOPE(e) {
                VAR(e, end, min(at(ends, i), k->m));
                LET(e, carried, tokens_so_far);
                scan(e, k, OP_MAX, end, tokens_so_far);
                LET(e, begin, choose(eq(k->lane, 0), carried, from_below(e, end, 1)));
                int span = cluster_span(g, token_side(g));
                VAR(e, tiles, mul(cdiv(sub(end, begin), span), tiles_across(k)));
                scan(e, k, OP_ADD, tiles, tiles_so_far);
                WHEN(e, lt(k->lane, groups - i * WARP))
                    op(e, "st.shared.v2.b32 [$], {$, $};",
                       table_entry(k, add(k->lane, i * WARP + 1)), tiles, end);
            }
    }
}

Val groups_end(Emit *e, const Kernel *k)
{
    return read_table(e, k, V(k->g->schedule.groups), TOKENS_BEFORE);
}

void groups_set_up(Emit *e, Kernel *k)
{
    count_tiles(e, k);
    sync_cta(e);
    k->tile_count =
        ptx_let(e, "tile_count", read_table(e, k, V(k->g->schedule.groups), TILES_BEFORE));
}

void groups_locate(Emit *e, const Kernel *k, Tile *tile, Val *index, Val *first_token)
{
    int groups = k->g->schedule.groups, stride = MAX(power_of_two_above(groups) / 2, 1);
    comment(e, "Search for the last group that starts at or before this tile.");
    VAR(e, group, 0);
    for (REG(e, probe, S32); stride; stride /= 2) {
        set(e, probe, min(add(group, stride), groups));
        set(e, group, choose(le(read_table(e, k, probe, TILES_BEFORE), *index), probe, group));
    }
    tile->batch = group;
    tile->token_end = ptx_let(e, "group_end", read_table(e, k, add(group, 1), TOKENS_BEFORE));
    *first_token = ptx_let(e, "group_begin", read_table(e, k, group, TOKENS_BEFORE));
    *index = ptx_let(e, "in_group", sub(*index, read_table(e, k, group, TILES_BEFORE)));
}
