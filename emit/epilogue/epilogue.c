/* The order of the epilogue's work. finish.c has its arithmetic, and store.c its stores. */
#include "emit/epilogue/epilogue.h"

#include "emit/epilogue/prefetch.h"
#include "emit/epilogue/split_k.h"
#include "emit/epilogue/store.h"
#include "emit/epilogue/tail.h"
#include "emit/epilogue/terms.h"

Finisher epilogue_open(Emit *e, const Kernel *k)
{
    const Gemm *g = k->g;
    const EpiloguePlan *plan = &g->epilogue;
    Finisher f = {k, .c = view(k->entry, TENSOR_C, g->c.type)};
    clear_tail(e, k, special(e, "%ctaid.x"));
    f.features = ptx_let(e, "features", in_outputs(g, weight_side(g), k->n));
    if (plan->path == STORE_TMA) {
        int each = plan->buffers * plan->staging_bytes;
        f.staging =
            ptx_var(e, "staging", mad(quot(k->warp, plan->crew), each, reserved(k, plan->staging)));
        if (plan->buffers == 2)
            f.other_staging =
                ptx_let(e, "other_staging", bxor(f.staging, add(f.staging, plan->staging_bytes)));
    }
    return f;
}

void epilogue_begin_tile(Emit *e, Finisher *f, const Tile *tile)
{
    if (split_leaves_kernel(f->k))
        return;
    f->factor = ptx_let(e, "factor", scalar_factor(e, f->k, tile));
    if (!f->k->is_reducer)
        prefetch_terms(e, f, tile);
}

/* Fetches the residual of so many steps from `first` on, as far as there are any. */
static void fetch_steps(Emit *e, const Finisher *f, const Tile *tile, Fragment all, Val words,
                        int first, int count)
{
    const Gemm *g = f->k->g;
    for (int i = first; i < MIN(first + count, step_count(g, fragment_width(all))); i++) {
        Fragment step = step_of(g, all, i);
        fetch_residual(e, f, tile, step, words_of_step(g, words, all.sums, step));
    }
}

static void finish_and_store(Emit *e, const Finisher *f, const Tile *tile, Fragment all)
{
    const Gemm *g = f->k->g;
    Val words = declare_words(e, g, fragment_width(all));
    for (int i = 0; i < step_count(g, fragment_width(all)); i++) {
        Fragment step = step_of(g, all, i);
        Val own = words_of_step(g, words, all.sums, step);
        IF(e, step_has_tokens(g, tile, step)) {
            if (i == 0 || !g->epilogue.fetches_ahead)
                fetch_residual(e, f, tile, step, own);
            finish_step(e, f, tile, step, own);
            if (g->epilogue.fetches_ahead) /* a step's sums made room for two steps' words */
                fetch_steps(e, f, tile, all, words, 2 * i + 1, 2);
            store_step(e, f, tile, step, own);
        }
    }
}

void epilogue_take_sums(Emit *e, const Finisher *f, const Tile *tile, Val sums, Val row, Val column)
{
    const Gemm *g = f->k->g;
    Fragment all = {sums, {row, column}};
    if (g->split.ways == 1) {
        SCOPE(e)
            finish_and_store(e, f, tile, all);
        return;
    }
    for (int i = 0; i < step_count(g, fragment_width(all)); i++)
        split_send(e, f->k, tile, step_of(g, all, i));
}

void epilogue_end_main_loop(Emit *e, const Finisher *f)
{
    if (f->k->g->split.reuses_ring)
        split_await_vacant_rings(e, f->k);
}

void epilogue_end_tile(Emit *e, const Finisher *f, const Tile *tile)
{
    if (f->k->g->split.reduction == IN_CLUSTER)
        split_sum_own_units(e, f, tile);
}

void epilogue_close(Emit *e, const Finisher *f)
{
    if (f->k->g->epilogue.path == STORE_TMA && !split_leaves_kernel(f->k))
        op(e, "cp.async.bulk.wait_group.read 0;");
}
