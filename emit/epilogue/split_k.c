#include "emit/epilogue/split_k.h"
#include "emit/epilogue/store.h"
#include "emit/epilogue/terms.h"

/* A unit lies as vectors of four, lane after lane, and its slices lie one after another. */
enum { VECTOR = 4, VECTOR_BYTES = 16 };

static int units_across(const Gemm *g)
{
    return g->tile.n / g->epilogue.subtile.width;
}

Val slice_address(const Kernel *k, Val buffer, Val position, Val slice)
{
    Val offset = mul(mad(position, k->g->split.ways, slice), split_unit_bytes(k->g));
    return add(add(buffer, offset), mul(k->lane, VECTOR_BYTES));
}

static int vector_offset(int first_register)
{
    return first_register / VECTOR * WARP * VECTOR_BYTES;
}

static Val inbox(const Kernel *k)
{
    return k->g->split.reuses_stages ? k->smem : reserved(k, k->g->split.buffer);
}

static Val rank_of_slice(const Kernel *k, Val slice)
{
    Kernel peer = *k;
    peer.slice = slice;
    return rank_at(&peer, k->place[ROWS], k->place[COLUMNS]);
}

static Val units_owned(const Kernel *k)
{
    return cdiv(sub(split_units(k->g), k->slice), k->g->split.ways);
}

void split_set_up(Emit *e, const Kernel *k)
{
    const Gemm *g = k->g;
    const SplitK *split = &g->split;
    init_barriers(e, k, split->landed, 1, V(1 + g->warps.epilogue));
    if (split->reuses_stages)
        init_barriers(e, k, split->vacant, 1, V(split->ways * g->warps.epilogue));
    expect_bytes(e, reserved(k, split->landed),
                 mul(units_owned(k), (split->ways - 1) * split_unit_bytes(g)));
}

void split_await_vacant_stages(Emit *e, const Kernel *k)
{
    Val vacant = reserved(k, k->g->split.vacant);
    comment(e, "Partial sums will land in the stages, so every slice must be done with its own.");
    /* What cp.async wrote there must be released to the cluster before a peer writes over it. */
    bool copied = k->g->warps.cp_async;
    if (copied)
        op(e, "fence.acq_rel.cluster;");
    IF(e, lt(k->lane, k->g->split.ways))
        arrive_at(e, vacant, rank_of_slice(k, k->lane));
    (copied ? await_peers : await)(e, vacant, V(0));
}

static void store_vectors(Emit *e, const char *space, Val target, Val acc)
{
    for (int i = 0; i < acc.count; i += VECTOR)
        op(e, "st.$.v4.f32 [$], {$};", space, add(target, vector_offset(i)), slice(acc, i, VECTOR));
}

static void send_to_owner(Emit *e, const Kernel *k, Val unit, Val acc)
{
    int ways = k->g->split.ways;
    LET(e, place, slice_address(k, inbox(k), quot(unit, ways), k->slice));
    IF(e, eq(rem(unit, ways), k->slice))
        store_vectors(e, "shared", place, acc);
    ELSE(e) {
        LET(e, owner, rank_of_slice(k, rem(unit, ways)));
        LET(e, target, in_cta(e, place, owner));
        LET(e, landed, in_cta(e, reserved(k, k->g->split.landed), owner));
        for (int i = 0; i < acc.count; i += VECTOR)
            op(e,
               "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [$], {$}, [$];",
               add(target, vector_offset(i)), slice(acc, i, VECTOR), landed);
    }
}

static void send_to_workspace(Emit *e, const Kernel *k, const Tile *tile, Val unit, Val acc)
{
    const Gemm *g = k->g;
    Val cta = mad(quot(tile->index, g->split.ways), cluster_size(g), k->rank);
    LET(e, target,
        slice_address(k, param(e, k->entry, "partials"), mad(wide(cta), split_units(g), unit),
                      rem(tile->index, g->split.ways)));
    store_vectors(e, "global", target, acc);
}

void split_send(Emit *e, const Kernel *k, const Tile *tile, Fragment f)
{
    const Gemm *g = k->g;
    SCOPE(e) {
        LET(e, unit,
            mad(quot(f.corner[ROWS], FRAGMENT_ROWS), units_across(g),
                quot(f.corner[COLUMNS], g->epilogue.subtile.width)));
        if (g->split.reduction == IN_CLUSTER)
            send_to_owner(e, k, unit, f.acc);
        else
            send_to_workspace(e, k, tile, unit, f.acc);
    }
}

static void load_vector(Emit *e, const Gemm *g, Val to, Val source, int slice, int first_register)
{
    op(e, "ld.$.v4.f32 {$}, [$];", g->split.reduction == IN_CLUSTER ? "shared" : "global", to,
       add(source, slice * split_unit_bytes(g) + vector_offset(first_register)));
}

static void add_slices(Emit *e, const Gemm *g, Val total, Val source, int first, int end)
{
    REGS(e, part, F32, VECTOR);
    for (int s = first; s < end; s++)
        for (int i = 0; i < total.count; i += VECTOR) {
            load_vector(e, g, part, source, s, i);
            for (int j = 0; j < VECTOR; j++)
                set(e, at(total, i + j), add(at(total, i + j), at(part, j)));
        }
}

/* In their order. Many slices go through a loop, as many at a time as can be in flight. */
static void add_up_slices(Emit *e, const Gemm *g, Val total, Val source)
{
    enum { UNROLLED = 16, REGISTERS_IN_FLIGHT = 64 };
    int ways = g->split.ways, batch = MAX(REGISTERS_IN_FLIGHT / total.count, 1);
    int unrolled = ways <= UNROLLED ? ways : 1 + (ways - 1) % batch;
    for (int i = 0; i < total.count; i += VECTOR)
        load_vector(e, g, slice(total, i, VECTOR), source, 0, i);
    add_slices(e, g, total, source, 1, unrolled);
    if (unrolled == ways)
        return;
    FOR(e, first, V(unrolled), V(ways), batch) {
        LET(e, batch_source, add(source, mul(first, split_unit_bytes(g))));
        add_slices(e, g, total, batch_source, 0, batch);
    }
}

void sum_unit(Emit *e, const EpilogueWarp *w, const Tile *tile, Val unit, Val slices)
{
    const Kernel *k = w->k;
    const Gemm *g = k->g;
    int width = g->epilogue.subtile.width;
    LET(e, source, slices);
    LET(e, unit_row, mul(quot(unit, units_across(g)), FRAGMENT_ROWS));
    LET(e, unit_column, mul(rem(unit, units_across(g)), width));
    REGS(e, total, F32, width / 2);
    Val words = declare_words(e, g, width);
    Subtile subtile = subtile_of(w, tile, (Fragment){total, {unit_row, unit_column}}, words, 0);
    fetch_residual(e, &subtile); /* while the slices are still on their way */
    if (g->split.reduction == IN_CLUSTER)
        await_peers(e, reserved(k, g->split.landed), V(0));
    add_up_slices(e, g, total, source);
    finish_subtile(e, &subtile);
    store_subtile(e, &subtile);
}

void split_sum_own_units(Emit *e, const EpilogueWarp *w, const Tile *tile)
{
    const Kernel *k = w->k;
    const Gemm *g = k->g;
    comment(e, "Sum the units that this CTA owns, slice by slice.");
    sync_warp(e);
    WHEN(e, eq(k->lane, 0))
        arrive(e, reserved(k, g->split.landed));
    LET(e, owned, units_owned(k));
    FOR(e, nth, k->warp, owned, g->warps.epilogue)
        sum_unit(e, w, tile, mad(nth, g->split.ways, k->slice),
                 slice_address(k, inbox(k), nth, V(0)));
}
