#include "emit/load/weight_scales.h"

enum { WORD = 4 };

Val groups_source(const Kernel *k, const Tile *tile, const GroupTable *table, Val row)
{
    Val own = quot(tensor_row(k, tile, ROWS, row), k->g->operands[ROWS].format.block_rows);
    return address_of(view(k->entry, table->tensor, table->type), tile->batch, own, 0);
}

Val groups_offset(const Gemm *g, const GroupTable *table, Val k_tile)
{
    int k_tiles_a_group = CEIL_DIV(g->operands[ROWS].format.block_k, g->tile.k);
    return mul(quot(k_tile, k_tiles_a_group), g->widening.groups * size_of_entry(table));
}

static int row_count(const Gemm *g, int table)
{
    return table < g->widening.table_count ? g->tile.m : 0;
}

static Val row_source(const Kernel *k, const Tile *tile, int table, Val row)
{
    return groups_source(k, tile, &k->g->widening.tables[table], row);
}

/* What lies past the row's end becomes 0, and so then do the weights. */
static void copy_row(Emit *e, const GroupTable *table, Val target, Val source, Val bytes)
{
    LET(e, shift, table->shifts ? choose(gt(bytes, 0), rem(narrow(source), WORD), 0) : V(0));
    LET(e, words, table->shifts ? band(source, -WORD) : source);
    for (int first = 0; first < table->pitch; first += table->piece)
        op(e, "cp.async.ca.shared.global.L2::128B [$], [$], $, $;", add(target, first),
           add(words, first), table->piece,
           min(max(add(sub(bytes, first), shift), 0), table->piece));
}

static void copy_rows(Emit *e, const Kernel *k, const ScaleSources *s, Val k_tile, Val scales)
{
    const Gemm *g = k->g;
    const Widening *w = &g->widening;
    Val groups_in_row = cdiv(k->depth, g->operands[ROWS].format.block_k);
    for (int i = 0; i < w->table_count; i++) {
        const GroupTable *table = &w->tables[i];
        int size = size_of_entry(table);
        LET(e, along_k, groups_offset(g, table, k_tile));
        LET(e, bytes, min(sub(mul(groups_in_row, size), along_k), w->groups * size));
        FOR_SCALE_ROUNDS(e, k, round, g->tile.m)
            copy_row(e, table, mad(nth_scale(k, round), table->pitch, add(scales, table->offset)),
                     add(s->first[i][round], along_k), bytes);
    }
}

const ScaleCopier weight_scale_copier = {row_count, row_source, copy_rows};
