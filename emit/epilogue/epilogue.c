#include "emit/epilogue/epilogue.h"
#include "emit/epilogue/prefetch.h"
#include "emit/epilogue/split_k.h"
#include "emit/epilogue/store.h"
#include "emit/epilogue/tail.h"
#include "emit/epilogue/terms.h"

EpilogueWarp epilogue_open(Emit *e, const Kernel *k)
{
    const Gemm *g = k->g;
    const EpiloguePlan *plan = &g->epilogue;
    EpilogueWarp w = {k, .c = view(k->entry, TENSOR_C, g->c.type)};
    clear_tail(e, k, special(e, "%ctaid.x"));
    w.features = ptx_let(e, "features", in_outputs(g, weight_side(g), k->n));
    if (plan->path == STORE_TMA) {
        int each = plan->buffers * plan->staging_bytes;
        Val own = mad(quot(k->warp, plan->store_warps), each, reserved(k, plan->staging));
        w.staging = ptx_var(e, "staging", own);
        if (plan->buffers == 2)
            w.other_staging =
                ptx_let(e, "other_staging", bxor(w.staging, add(w.staging, plan->staging_bytes)));
    }
    return w;
}

void epilogue_begin_tile(Emit *e, EpilogueWarp *w, const Tile *tile)
{
    if (split_leaves_kernel(w->k))
        return;
    w->factor = ptx_let(e, "factor", scalar_factor(e, w->k, tile));
    if (!w->k->is_reducer)
        prefetch_terms(e, w, tile);
}

static void finish_and_store(Emit *e, const EpilogueWarp *w, const Tile *tile, Fragment all,
                             int count)
{
    bool ahead = w->k->g->epilogue.fetches_ahead;
    Val words = declare_words(e, w->k->g, 2 * all.acc.count);
    for (int i = 0; i < count; i++) {
        Subtile s = subtile_of(w, tile, all, words, i);
        IF(e, has_tokens(&s)) {
            if (i == 0 || !ahead)
                fetch_residual(e, &s);
            finish_subtile(e, &s);
            /* A subtile's accumulators made room for two subtiles' words. */
            for (int next = 2 * i + 1; ahead && next < MIN(2 * i + 3, count); next++) {
                Subtile later = subtile_of(w, tile, all, words, next);
                fetch_residual(e, &later);
            }
            store_subtile(e, &s);
        }
    }
}

void epilogue_take(Emit *e, const EpilogueWarp *w, const Tile *tile, Fragment all)
{
    int count = subtile_count(w->k->g, 2 * all.acc.count);
    if (w->k->g->split.reduction == UNSPLIT)
        SCOPE(e)
            finish_and_store(e, w, tile, all, count);
    else
        for (int i = 0; i < count; i++)
            split_send(e, w->k, tile, subtile_of(w, tile, all, V(0), i).fragment);
}

void epilogue_end_main_loop(Emit *e, const EpilogueWarp *w)
{
    if (w->k->g->split.reuses_stages)
        split_await_vacant_stages(e, w->k);
}

void epilogue_end_tile(Emit *e, const EpilogueWarp *w, const Tile *tile)
{
    if (w->k->g->split.reduction == IN_CLUSTER)
        split_sum_own_units(e, w, tile);
}

void epilogue_close(Emit *e, const EpilogueWarp *w)
{
    if (w->k->g->epilogue.path == STORE_TMA && !split_leaves_kernel(w->k))
        op(e, "cp.async.bulk.wait_group.read 0;");
}
