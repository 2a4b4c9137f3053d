/* The order of the epilogue's work. finish.c has its arithmetic, and store.c its stores. */
#include "emit/epilogue.h"

#include "emit/parts.h"
#include "emit/split_k.h"

enum { SECTOR_BYTES = 32, LINE_BYTES = 128 };

Finisher epilogue_open(Emit *e, const Kernel *k)
{
    const Gemm *g = k->g;
    const EpiloguePlan *plan = &g->epilogue;
    Finisher f = {
        .k = k,
        .c = view(k->entry, TENSOR_C, plan->type),
        .bias = view(k->entry, TENSOR_BIAS, plan->type),
        .residual = view(k->entry, TENSOR_RESIDUAL, plan->type),
    };
    f.scales[token_side(g)] = view(k->entry, TENSOR_SCALE_A, TYPE_F32);
    f.scales[weight_side(g)] = view(k->entry, TENSOR_SCALE_B, TYPE_F32);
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

static Val load_scalar(Emit *e, Val address)
{
    return expr(e, F32, "ld.global.f32 $, [$];", address);
}

static Val common_factor(Emit *e, const Finisher *f, const Tile *tile)
{
    const Kernel *k = f->k;
    const Gemm *g = k->g;
    Val factor = g->epilogue.use_alpha ? param(e, k->entry, "alpha") : V(1.0);
    for (Tensor t = TENSOR_SCALE_A; t <= TENSOR_SCALE_B; t++) {
        Val address = address_of(view(k->entry, t, TYPE_F32), tile->batch, 0, 0);
        if (scaling_of(g->scaling, t == TENSOR_SCALE_B) == SCALING_TENSOR)
            factor = mul(factor, load_scalar(e, address));
    }
    for (Tensor t = TENSOR_GLOBAL_SCALE_A;
         g->scaling == SCALING_NVFP4 && t <= TENSOR_GLOBAL_SCALE_B; t++) {
        Val address = view(k->entry, t, TYPE_F32).data;
        VAR(e, global_scale, 1.0);
        WHEN(e, ne(address, 0))
            set(e, global_scale, load_scalar(e, address));
        factor = mul(factor, global_scale);
    }
    return factor;
}

/* Each thread asks for one sector of a vector that runs along the tile's side, from `first`. */
static void prefetch_vector(Emit *e, const Finisher *f, View vector, Val batch, Val first, Val end,
                            int length)
{
    int per_sector = SECTOR_BYTES * 8 / type_bits(vector.type);
    Val offset = mul(rem(f->k->thread, 4 * WARP), per_sector), index = add(first, offset);
    WHEN(e, both(lt(offset, length), lt(index, end))) {
        bool by_row = !is_constant(vector.row_stride) || vector.row_stride.k;
        op(e, "prefetch.global.L1 [$];",
           f->k->g->parts.count > 1
               ? address_in_parts(f->k, TENSOR_BIAS, vector.type, batch, index)
               : address_of(vector, batch, by_row ? index : V(0), by_row ? V(0) : index));
    }
}

static void prefetch_per_weight(Emit *e, const Finisher *f, View vector, GateUpLayout layout,
                                const Tile *tile)
{
    const Gemm *g = f->k->g;
    Val first = tile->origin[weight_side(g)];
    int length = along(g->tile, weight_side(g));
    if (layout != LAYOUT_HALVES) {
        prefetch_vector(e, f, vector, tile->batch, first, f->k->n, length);
        return;
    }
    for (int half = 0; half < 2; half++)
        prefetch_vector(e, f, vector, tile->batch, mad(f->features, half, quot(first, 2)), f->k->n,
                        length / 2);
}

void prefetch_residual(Emit *e, const Finisher *f, const Tile *tile)
{
    const Kernel *k = f->k;
    const Gemm *g = k->g;
    Side tokens = token_side(g), weights = weight_side(g);
    int per_line = LINE_BYTES * 8 / type_bits(g->epilogue.type);
    int lines = CEIL_DIV(along(g->tile, weights) / (g->epilogue.gate_block ? 2 : 1), per_line);
    int threads = (g->sm90.ping_pong ? WARPGROUP_WARPS : g->warps.epilogue) * WARP;
    FOR(e, line, rem(k->thread, threads), along(g->tile, tokens) * lines, threads) {
        LET(e, token, add(tile->origin[tokens], quot(line, lines)));
        LET(e, feature,
            mad(rem(line, lines), per_line, in_outputs(g, weights, tile->origin[weights])));
        WHEN(e, both(lt(token, tile->token_end), lt(feature, f->features)))
            op(e, "prefetch.global.L2 [$];", address_of(f->residual, tile->batch, token, feature));
    }
}

void epilogue_begin_tile(Emit *e, Finisher *f, const Tile *tile)
{
    const Gemm *g = f->k->g;
    Side tokens = token_side(g);
    if (split_leaves_kernel(f->k))
        return;
    f->factor = ptx_let(e, "factor", common_factor(e, f, tile));
    if (f->k->is_reducer)
        return;
    if (g->epilogue.use_bias || g->epilogue.use_residual || has_row_scales(g->scaling))
        comment(e, "What the epilogue will read starts on its way now.");
    if (g->epilogue.use_bias)
        prefetch_per_weight(e, f, f->bias, g->epilogue.bias_layout, tile);
    if (side_scaling(g, weight_side(g)) == SCALING_ROW)
        prefetch_per_weight(e, f, f->scales[weight_side(g)], g->epilogue.layout, tile);
    if (side_scaling(g, tokens) == SCALING_ROW)
        prefetch_vector(e, f, f->scales[tokens], tile->batch, tile->origin[tokens], tile->token_end,
                        along(g->tile, tokens));
    if (g->epilogue.use_residual && !g->epilogue.residual_lead)
        prefetch_residual(e, f, tile);
}

int step_count(const Gemm *g, int width)
{
    return CEIL_DIV(width, g->epilogue.step.width);
}

Fragment step_of(const Gemm *g, Fragment all, int step)
{
    int first = step * g->epilogue.step.width / 2;
    int count = MIN(g->epilogue.step.width / 2, all.sums.count - first);
    return (Fragment){slice(all.sums, first, count),
                      {all.corner[ROWS], add(all.corner[COLUMNS], 2 * first)}};
}

Val step_has_tokens(const Gemm *g, const Tile *tile, Fragment step)
{
    if (!g->schedule.elastic)
        return V(true);
    return lt(add(tile->origin[COLUMNS], step.corner[COLUMNS]), tile->token_end);
}

int word_count(const Gemm *g, int width)
{
    return output_count(g, width) * type_bits(g->epilogue.type) / 32;
}

Val declare_words(Emit *e, const Gemm *g, int width)
{
    return ptx_declare(e, "out", g->epilogue.type == TYPE_F32 ? F32 : S32, word_count(g, width));
}

Val words_of_step(const Gemm *g, Val words, Val sums, Fragment step)
{
    int before = 2 * (step.sums.index - sums.index);
    return slice(words, word_count(g, before), word_count(g, fragment_width(step)));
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
    if (f->k->g->split.in_cluster)
        split_sum_own_units(e, f, tile);
}

void epilogue_close(Emit *e, const Finisher *f)
{
    if (f->k->g->epilogue.path == STORE_TMA && !split_leaves_kernel(f->k))
        op(e, "cp.async.bulk.wait_group.read 0;");
}
