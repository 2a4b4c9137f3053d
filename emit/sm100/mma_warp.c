#include "emit/sm100/mma_warp.h"
#include "emit/load/tma.h"
#include "emit/scheduler/scheduler.h"
#include "emit/sm100/mma.h"
#include "emit/sm100/tmem.h"

typedef struct {
    Mma mma;
    PipelineState get;
    Val loaders;   /* our own CTAs, and those that load into their stages */
    Val epilogues; /* the CTAs that hold our accumulators */
} MmaWarp;

/* The leaders' mask, with their peers added. A constant stands for this CTA alone. */
static Val audience(Emit *e, const Gemm *g, const char *name, Val leaders, bool has_others)
{
    if (g->cta_group == 1 && !has_others)
        return V(0);
    Val ctas = mul(leaders, g->cta_group == 2 ? 3 : 1);
    return ptx_let(e, name, expr(e, B16, "cvt.u16.u32 $, $;", ctas));
}

static Val senders_and_self(const Kernel *k)
{
    Val mask = shl(1, k->rank);
    for (Side side = 0; side < SIDES; side++)
        if (k->g->operands[side].sharers > 1)
            mask = bor(mask, sharers_mask(k, side, k->g->operands[side].senders));
    return mask;
}

static void await_operands(Emit *e, PipelineState at)
{
    if (at.k->g->sm100.relays) {
        await_relay(e, full(at), at.phase);
        op(e, "fence.proxy.async.shared::cta;");
    } else {
        await_stage(e, at);
    }
    tmem_fence(e, "after");
}

static QueueSlot claim_accumulator(Emit *e, const Kernel *k, Val nth)
{
    QueueSlot slot = queue_slot(e, k, &k->g->sm100.accumulators, nth);
    if (!is_constant(nth)) {
        await_empty(e, slot);
        tmem_fence(e, "after");
    }
    return slot;
}

static void multiply_tile(Emit *e, const MmaWarp *m, const Tile *tile)
{
    const Kernel *k = m->mma.k;
    const Gemm *g = k->g;
    QueueSlot slot = claim_accumulator(e, k, tile->turn);
    LET(e, acc, accumulator(g, m->mma.tmem, slot));
    FOR_STAGES(e, s, m->get, tile) {
        await_operands(e, s.at);
        for (int i = 0; i < g->k_group; i++)
            (widens(g) ? multiply_widened : multiply_k_tile)(e, &m->mma, s.at, i, acc,
                                                             i ? V(true) : ne(s.k, tile->k_begin));
        commit(e, g, empty(s.at), m->loaders);
    }
    commit(e, g, slot.full, m->epilogues);
}

/* Each K tile has an accumulator to itself. `products` counts them. */
static void multiply_apart(Emit *e, const MmaWarp *m, const Tile *tile, Val products)
{
    const Kernel *k = m->mma.k;
    const Gemm *g = k->g;
    FOR_STAGES(e, s, m->get, tile) {
        await_operands(e, s.at);
        for (int i = 0; i < g->k_group; i++) {
            QueueSlot slot = claim_accumulator(e, k, products);
            LET(e, acc, accumulator(g, m->mma.tmem, slot));
            multiply_k_tile(e, &m->mma, s.at, i, acc, V(false));
            commit(e, g, slot.full, m->epilogues);
            count_item(e, &g->sm100.accumulators, products);
        }
        commit(e, g, empty(s.at), m->loaders);
    }
}

static void lead(Emit *e, const Kernel *k, Val tmem)
{
    const Gemm *g = k->g;
    READER(e, get, k);
    MmaWarp m = {.mma = mma_open(e, k, tmem), .get = get};
    m.loaders = audience(e, g, "loaders", senders_and_self(k), is_multicast(g));
    m.epilogues = audience(e, g, "pair", shl(1, k->rank), false);
    Val products = g->promotes ? ptx_var(e, "products", V(0)) : V(0);
    FOR_TURNS(e, tile, k) {
        mma_begin_tile(e, &m.mma, &tile);
        if (g->promotes)
            multiply_apart(e, &m, &tile, products);
        else
            multiply_tile(e, &m, &tile);
    }
}

/* cp.async threads can arrive only in their own CTA, so the peer passes their word on. */
static void relay(Emit *e, const Kernel *k)
{
    comment(e, "The peer tells its leader when its copies have landed.");
    READER(e, get, k);
    FOR_TURNS(e, tile, k)
        FOR_STAGES(e, s, get, &tile) {
            comment(e, "Stand in for the two arrivals that only the leader's barrier gets.");
            WHEN(e, elected(e))
                op(e, "mbarrier.arrive.shared.b64 _, [$], 2;", full(s.at));
            await_stage(e, s.at);
            WHEN(e, elected(e))
                relay_to(e, full(s.at), band(k->rank, ~1));
        }
}

void mma_warp(Emit *e, const Kernel *k, Val tmem)
{
    const Gemm *g = k->g;
    section(e, "MMA warp: one thread issues the $x$x$ MMAs$", g->mma.m, g->mma.n, g->mma.k,
            g->cta_group == 2 ? " for both CTAs of the pair" : "");
    IF(e, is_leader(k))
        lead(e, k, tmem);
    if (g->sm100.relays)
        ELSE(e)
            relay(e, k);
}
