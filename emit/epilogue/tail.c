#include "emit/epilogue/tail.h"
#include "emit/epilogue/split_k.h"
#include "emit/epilogue/terms.h"
#include "emit/rowwise/chunk.h"
#include "emit/scheduler/groups.h"

static void clear_row(Emit *e, const Kernel *k, Val row)
{
    const EpiloguePlan *plan = &k->g->epilogue;
    DataType type = k->g->c.type;
    RowAccess format = {type, plan->alignment};
    RowAccess in_pairs = {type, MIN(plan->alignment, type_bits(type) / 4)};
    Val features = in_outputs(k->g, weight_side(k->g), k->n);
    FOR(e, column, mul(k->lane, CHUNK_VALUES), features, WARP * CHUNK_VALUES) {
        REGS(e, word, S32, chunk_words(type));
        if (plan->terms.has_elements) {
            ROW(e, from, element_view(k), in_pairs, row, features);
            load_chunk(e, word, &from, column);
        }
        for (int i = 0; i < word.count && !plan->terms.has_elements; i++)
            set(e, at(word, i), 0);
        ROW(e, to, view(k->entry, TENSOR_C, type), format, row, features);
        store_chunk(e, word, &to, column);
    }
}

void clear_tail(Emit *e, const Kernel *k, Val cta_x)
{
    Shape cluster = k->entry->launch->cluster;
    int warps = k->g->warps.epilogue, deep = cluster.n * cluster.k;
    if (!k->g->schedule.clears_tail || split_leaves_kernel(k))
        return;
    comment(e, "Clear this CTA's share of the rows that no group has.");
    IF(e, k->g->k_teams > 1 ? lt(k->warp, warps) : V(true)) {
        Val cta = mad(wide(cta_x), deep, mad(k->slice, cluster.n, k->place[COLUMNS]));
        LET(e, stride, mul(wide(special(e, "%nctaid.x")), deep * warps));
        FOR(e, row, mad(cta, warps, add(groups_end(e, k), k->warp)), wide(k->m), stride) {
            pdl_wait(e, k->pdl);
            clear_row(e, k, row);
        }
    }
}
