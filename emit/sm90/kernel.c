#include "emit/sm90/kernel.h"
#include "emit/epilogue/epilogue.h"
#include "emit/epilogue/prefetch.h"
#include "emit/gemm/prologue.h"
#include "emit/load/producer.h"
#include "emit/load/scale_loader.h"
#include "emit/load/tma.h"
#include "emit/scheduler/scheduler.h"
#include "emit/sm90/deferred_stores.h"
#include "emit/sm90/norm_loader.h"
#include "emit/sm90/widening_loop.h"

enum { WARPGROUP = WARPGROUP_WARPS * WARP };

/* Each CTA that loads into our stages must hear that we are done. Lane i tells the ith of them. */
typedef struct {
    Val has_peer, peer;
} Release;

static Release plan_releases(Emit *e, const Kernel *k)
{
    const Gemm *g = k->g;
    int across = g->operands[ROWS].sharers, down = g->operands[COLUMNS].sharers;
    Val x = k->place[ROWS], y = k->place[COLUMNS];
    if (!is_multicast(g))
        return (Release){.has_peer = ptx_let(e, "has_peer", eq(k->lane, 0))};

    LET(e, in_column, across > 1 ? lt(k->lane, down) : V(true));
    LET(e, peer_x, down > 1 ? choose(in_column, k->lane, x) : x);
    LET(e, peer_y, choose(in_column, y, rem(add(add(y, k->lane), 1 - down), across)));
    LET(e, peer, rank_at(k, peer_x, peer_y));
    Val sends = V(true);
    for (Side side = 0; side < SIDES; side++) {
        const Operand *o = &g->operands[side];
        Val theirs = side == ROWS ? peer_y : peer_x;
        if (o->sharers > 1)
            sends = both(sends, either(eq(theirs, k->place[!side]), is_sender(o, theirs)));
    }
    return (Release){ptx_let(e, "has_peer", both(lt(k->lane, across + down - 1), sends)), peer};
}

static void release(Emit *e, const Kernel *k, Release r, Val barrier)
{
    WHEN(e, r.has_peer) {
        if (is_multicast(k->g))
            arrive_at(e, barrier, r.peer);
        else
            arrive(e, barrier);
    }
}

/* In ping-pong, the consumer that has just issued its last MMA wakes the other. */
static void pass_turn(Emit *e, const char *verb, const Tile *tile)
{
    op(e, "bar.$ $, $;", verb, add(rem(tile->turn, 2), FIRST_TURN_BARRIER), 2 * WARPGROUP);
}

/* All that a consumer's main loop touches. */
typedef struct {
    Consumer *c;
    PipelineState get;
    Release releases;
    const EpilogueWarp *epilogue;
    const DeferredStores *deferred; /* or NULL */
    WideningConsumer widening;
} MainLoop;

/* The epilogue's work that goes on beside the MMAs. */
static void meanwhile(Emit *e, const MainLoop *m, const Tile *tile, Val k)
{
    int lead = m->c->k->g->epilogue.residual_lead;
    if (m->deferred)
        deferred_store_next(e, m->deferred, tile, eq(k, sub(tile->k_end, 1)));
    IF(e, lead ? eq(k, max(sub(tile->k_end, lead), tile->k_begin)) : V(false))
        prefetch_residual(e, m->epilogue, tile);
}

/* One stage's MMAs stay in flight while the next stage's are issued. */
static void main_loop(Emit *e, const MainLoop *m, const Tile *tile)
{
    const Kernel *k = m->c->k;
    const Gemm *g = k->g;
    VAR(e, previous, 0);
    FOR_STAGES(e, s, m->get, tile) {
        await_stage(e, s.at);
        if (widens(g))
            multiply_chunk(e, &m->widening, s, 0, ne(s.k, tile->k_begin));
        else
            multiply_stage(e, m->c, s.at, eq(s.k, tile->k_begin));
        WHEN(e, gt(s.k, tile->k_begin))
            release(e, k, m->releases, previous);
        for (int nth = 1; widens(g) && nth < own_chunks(g); nth++)
            multiply_chunk(e, &m->widening, s, nth, V(true));
        if (widens(g))
            finish_reading(e);
        set(e, previous, empty(s.at));
        meanwhile(e, m, tile, s.k);
    }
    if (g->sm90.ping_pong)
        pass_turn(e, "arrive", tile);
    op(e, "wgmma.wait_group.sync.aligned 0;");
    release(e, k, m->releases, previous);
}

static void promoting_loop(Emit *e, const MainLoop *m, const Tile *tile)
{
    const Consumer *c = m->c;
    for (int i = 0; i < c->acc.count; i++)
        set(e, at(c->acc, i), 0.0);
    FOR_STAGES(e, s, m->get, tile) {
        await_stage(e, s.at);
        multiply_and_promote(e, c, s.at);
        if (promotion_scales(c->k->g))
            sync_warp(e); /* every lane has read the scales */
        release(e, c->k, m->releases, empty(s.at));
        meanwhile(e, m, tile, s.k);
    }
    if (c->k->g->sm90.ping_pong)
        pass_turn(e, "arrive", tile);
}

static void finish_tile(Emit *e, const Consumer *c, const EpilogueWarp *w, const Tile *tile)
{
    epilogue_end_main_loop(e, w);
    for (int block = 0; block < c->k->g->sm90.rows / WGMMA_ROWS; block++)
        epilogue_take(e, w, tile, block_of(c, block));
    epilogue_end_tile(e, w, tile);
}

static void compute_tile(Emit *e, const MainLoop *m, const Tile *tile)
{
    const Gemm *g = m->c->k->g;
    (g->promotes ? promoting_loop : main_loop)(e, m, tile);
    if (g->k_teams > 1)
        join_teams(e, &m->widening);
    section(e, "Epilogue");
    if (m->deferred)
        deferred_fill(e, m->deferred, tile);
    else
        IF(e, eq(m->widening.team, 0))
            finish_tile(e, m->c, m->epilogue, tile);
}

static void consumer(Emit *e, const Kernel *k)
{
    const Gemm *g = k->g;
    const Sm90 *plan = &g->sm90;
    int in_team = plan->consumers / g->k_teams;
    section(e, "Consumers: each warpgroup multiplies $ rows by $ columns", plan->rows, g->tile.n);
    LET(e, team, g->k_teams > 1 ? quot(k->warp, g->warps.epilogue) : V(0));
    LET(e, group, in_team > 1 ? mad(team, -in_team, quot(k->warp, WARPGROUP_WARPS)) : V(0));
    Consumer c = consumer_open(e, k, mul(group, plan->ping_pong ? 0 : plan->rows));
    Release releases = plan_releases(e, k);
    EpilogueWarp epilogue = epilogue_open(e, k);
    DeferredStores held =
        plan->defers_stores ? deferred_open(e, &c, &epilogue) : (DeferredStores){0};
    READER(e, get, k);
    MainLoop m = {&c, get, releases, &epilogue, .deferred = plan->defers_stores ? &held : NULL};
    if (widens(g))
        m.widening = widening_open(e, &c, team);
    join_cluster(e, k);

    FOR_TURNS(e, tile, k) {
        IF(e, plan->ping_pong ? eq(rem(tile.turn, 2), group) : V(true)) {
            learn_tile(e, get, &tile);
            if (g->schedule.elastic)
                c.tokens =
                    ptx_let(e, "tokens", uniform(e, sub(tile.token_end, tile.origin[COLUMNS])));
            /* A tile of bf12 begins by reading weights. */
            bool waits_first = g->operands[ROWS].format.type == TYPE_BF12 && !g->pdl.early_stages;
            if (waits_first)
                pdl_wait(e, k->pdl);
            if (widens(g))
                widening_begin_tile(e, &m.widening, &tile);
            if (!waits_first)
                pdl_wait(e, k->pdl);
            epilogue_begin_tile(e, &epilogue, &tile);
            compute_tile(e, &m, &tile);
        }
        ELSE(e) {
            comment(e, "The other consumer's tile");
            skip_stages(e, get, sub(tile.k_end, tile.k_begin));
            pass_turn(e, "sync", &tile);
        }
    }
    if (m.deferred)
        deferred_store_last(e, m.deferred);
    epilogue_close(e, &epilogue);
}

void sm90_kernel(Emit *e, Kernel *k)
{
    const Gemm *g = k->g;
    const Sm90 *plan = &g->sm90;
    if (stages_scales(g))
        k->copy_extras = copy_scales;
    SET_UP(e, k) {
    }
    IF(e, ge(k->warp, g->warps.producer)) {
        if (g->warps.other_registers)
            op(e, "setmaxnreg.dec.sync.aligned.u32 $;", g->warps.other_registers);
        IF(e, is_producer(k))
            producer(e, k);
        if (plan->scale_warp)
            IF(e, eq(k->warp, plan->scale_warp))
                scale_loader(e, k);
        if (plan->first_norm_warp)
            IF(e, ge(k->warp, plan->first_norm_warp))
                norm_loader(e, k);
        join_cluster(e, k);
    }
    ELSE(e) {
        if (g->warps.epilogue_registers)
            op(e, "setmaxnreg.inc.sync.aligned.u32 $;", g->warps.epilogue_registers);
        consumer(e, k);
    }
}
