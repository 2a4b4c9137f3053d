/* The MMA role: one thread turns stages of the ring into accumulators. */
#include "emit/scheduler.h"
#include "emit/sm100/sm100.h"
#include "emit/tma.h"

typedef struct {
    Mma mma;
    Cursor get;
    Val loaders;   /* the CTAs that load into our stages, or whose stages we read */
    Val finishers; /* the CTAs that hold our sums */
} Multiplier;

/* The leaders' mask, with their peers added. A constant stands for this CTA alone. */
static Val audience(Emit *e, const Gemm *g, const char *name, Val leaders, bool has_others)
{
    if (g->cta_group == 1 && !has_others)
        return V(0);
    Val ctas = mul(leaders, g->cta_group == 2 ? 3 : 1);
    return ptx_let(e, name, expr(e, B16, "cvt.u16.u32 $, $;", ctas));
}

static void await_operands(Emit *e, Cursor at)
{
    await(e, full(at), at.phase);
    fence_after_sync(e);
}

static Slot claim_accumulator(Emit *e, const Kernel *k, Val nth)
{
    Slot slot = queue_slot(e, k, &k->g->sm100.accumulators, nth);
    if (!is_constant(nth)) {
        await_empty(e, slot);
        fence_after_sync(e);
    }
    return slot;
}

static void multiply_tile(Emit *e, const Multiplier *m, const Tile *tile)
{
    const Kernel *k = m->mma.k;
    const Gemm *g = k->g;
    Slot slot = claim_accumulator(e, k, tile->turn);
    LET(e, sums, accumulator(g, m->mma.memory, slot));
    FOR_STAGES(e, s, m->get, tile) {
        await_operands(e, s.at);
        for (int i = 0; i < g->ring.k_group; i++)
            multiply_k_tile(e, &m->mma, s.at, i, sums, i ? V(true) : ne(s.k, tile->k_begin));
        commit(e, g, empty(s.at), m->loaders);
    }
    commit(e, g, slot.full, m->finishers);
}

void multiplier(Emit *e, const Kernel *k, Val memory)
{
    const Gemm *g = k->g;
    section(e, "Multiplier: one thread issues the $x$x$ MMAs$", g->mma.m, g->mma.n, g->mma.k,
            g->cta_group == 2 ? " for both CTAs of the pair" : "");
    IF(e, is_leader(k))
        IF(e, elected(e)) {
            READER(e, get, k);
            Multiplier m = {.mma = mma_open(e, k, memory), .get = get};
            Val sharers = bor(sharers_mask(k, ROWS), sharers_mask(k, COLUMNS));
            m.loaders = audience(e, g, "loaders", sharers, is_multicast(g));
            m.finishers = audience(e, g, "pair", shl(1, k->rank), false);
            FOR_TURNS(e, tile, k)
                multiply_tile(e, &m, &tile);
        }
    sync_warp(e);
}
