#include "emit/load/producer.h"
#include "emit/load/cp_async.h"
#include "emit/load/tma.h"
#include "emit/scheduler/scheduler.h"

typedef struct {
    const Kernel *k;
    const Tile *tile;
    Val claims; /* a pair's loads all count on its leader's barrier */
    TmaLoader loaders[SIDES];
    CpAsyncLoader cp_async[SIDES];
    Val tokens_stay; /* TMA need not load them again */
} Loads;

Val is_producer(const Kernel *k)
{
    const Warps *warps = &k->g->warps;
    if (!warps->cp_async)
        return eq(k->warp, warps->producer);
    return both(ge(k->warp, warps->producer), lt(k->warp, warps->producer + warps->cp_async));
}

/* TMA loads are issued by one thread of the first warp. It may be the only one here. */
static Val in_first_warp(const Kernel *k)
{
    return k->g->warps.cp_async > 1 ? eq(k->warp, k->g->warps.producer) : V(true);
}

static Val is_issuer(Emit *e, const Gemm *g)
{
    return g->warps.producer_threads > 1 ? elected(e) : V(true);
}

static void claim(Emit *e, const Loads *loads, PipelineState put)
{
    const Gemm *g = loads->k->g;
    int all = g->cta_group * g->k_group * g->pipeline.tma_bytes;
    Val bytes = choose(loads->tokens_stay, all - g->operands[token_side(g)].bytes, all);
    Val missing = mul(loads->loaders[token_side(g)].bytes_short, g->k_group);
    WHEN(e, loads->claims)
        expect_bytes(e, full(put), sub(bytes, missing));
}

static Val landing_barrier(Emit *e, const Kernel *k, PipelineState put)
{
    return k->g->cta_group == 2 ? in_cta(e, full(put), band(k->rank, ~1)) : full(put);
}

static void load_side(Emit *e, const Loads *loads, Side side, PipelineState put, Val k_stage)
{
    const Gemm *g = loads->k->g;
    if (g->operands[side].loader != LOADER_TMA)
        return;
    SCOPE(e) {
        LET(e, landed, landing_barrier(e, loads->k, put));
        LET(e, stage, slot_address(put, 0));
        WHEN(e, is_issuer(e, g))
            for (int i = 0; i < g->k_group; i++)
                tma_load(e, &loads->loaders[side], mad(k_stage, g->k_group, i),
                         add(stage, i * g->pipeline.tile_bytes), landed);
    }
}

static void prefetch_weights(Emit *e, const Loads *loads, Val first_k_tile, int count)
{
    const Gemm *g = loads->k->g;
    SCOPE(e) {
        LET(e, end, min(add(first_k_tile, count), mul(loads->tile->k_end, g->k_group)));
        FOR(e, k_tile, first_k_tile, end, 1)
            WHEN(e, is_issuer(e, loads->k->g))
                tma_prefetch(e, &loads->loaders[weight_side(g)], k_tile);
    }
}

/*
 * Keeps memory busy while the kernel before drains. A prefetch is safe whatever that kernel still
 * writes; loads need the caller's promise. Sets `ahead` to the stages whose weights are loaded.
 */
static void head_start(Emit *e, const Loads *loads, Val ahead)
{
    const Kernel *k = loads->k;
    const Gemm *g = k->g;
    const Tile *tile = loads->tile;
    if (g->pdl.early_stages) {
        comment(e, "The weights are constant, so they fill the pipeline before the wait.");
        set(e, ahead, min(sub(tile->k_end, tile->k_begin), g->pdl.early_stages));
        FOR(e, early, 0, ahead, 1) {
            PipelineState put = {k, early, V(0)};
            claim(e, loads, put);
            load_side(e, loads, weight_side(g), put, add(tile->k_begin, early));
        }
    }
    if (g->pdl.prefetch_tiles) {
        comment(e, "Weights come as far as L2 before the wait.");
        prefetch_weights(e, loads, mul(add(tile->k_begin, ahead), g->k_group),
                         g->pdl.prefetch_tiles);
    }
}

static void load_stage(Emit *e, const Loads *loads, StageLoop s, Val is_unclaimed)
{
    const Kernel *k = loads->k;
    const Gemm *g = k->g;
    IF(e, is_unclaimed) {
        claim(e, loads, s.at);
        load_side(e, loads, weight_side(g), s.at, s.k);
    }
    IF(e, negation(loads->tokens_stay))
        load_side(e, loads, token_side(g), s.at, s.k);
    for (int i = 0; k->load_extras && i < g->k_group; i++)
        WHEN(e, is_issuer(e, g))
            k->load_extras(e, k, loads->tile, mad(s.k, g->k_group, i), slot(s.at, i),
                           landing_barrier(e, k, s.at));
    if (g->pdl.keeps_prefetching) {
        Val first = mad(s.k, g->k_group, g->pdl.prefetch_tiles);
        prefetch_weights(e, loads, first, g->k_group);
    }
}

static void copy_stage(Emit *e, const Loads *loads, StageLoop s)
{
    const Kernel *k = loads->k;
    const Gemm *g = k->g;
    if (g->pipeline.released_by_commit) {
        comment(e, "A commit releases no writes, so see for ourselves that the last lap's landed.");
        await(e, full(s.at), s.at.phase);
    }
    RegisterStage staged = register_stage_open(e, g);
    for (int i = 0; i < g->k_group; i++) {
        Val k_tile = mad(s.k, g->k_group, i);
        if (k->copy_extras)
            k->copy_extras(e, k, loads->tile, k_tile, slot(s.at, i));
        for (Side side = 0; side < SIDES; side++)
            if (g->operands[side].loader == LOADER_CP_ASYNC)
                copy_part(e, &staged, &loads->cp_async[side], k_tile, slot_address(s.at, i), 0, 1);
    }
    flush_registers(e, &staged);
    arrive_after_copies(e, g, full(s.at));
}

static void produce_tile(Emit *e, const Kernel *k, const Tile *tile, PipelineState put)
{
    const Gemm *g = k->g;
    Loads loads = {.k = k, .tile = tile};
    for (Side side = 0; side < SIDES; side++)
        if (g->operands[side].loader == LOADER_TMA)
            loads.loaders[side] = tma_loader(e, k, tile, side);
    if (g->operands[token_side(g)].loader == LOADER_TMA)
        loads.tokens_stay = ptx_let(e, "tokens_stay", keeps_tokens(k, tile));

    loads.claims = ptx_let(e, "claims", both(is_leader(k), is_issuer(e, g)));

    IF(e, both(g->pipeline.has_tile_info, both(in_first_warp(k), is_issuer(e, g))))
        announce_tile(e, put, tile);
    Val ahead = g->pdl.early_stages ? ptx_var(e, "ahead", V(0)) : V(0);
    IF(e, g->pdl.level == PDL_OFF ? V(false) : eq(tile->turn, 0)) {
        IF(e, both(g->pdl.early_stages || g->pdl.prefetch_tiles, in_first_warp(k)))
            head_start(e, &loads, ahead);
        pdl_wait(e, k->pdl);
        pdl_release(e, k->pdl, PDL_AT_BEGINNING);
    }
    for (Side side = 0; side < SIDES; side++)
        if (g->operands[side].loader == LOADER_CP_ASYNC)
            loads.cp_async[side] = cp_async_open(e, k, tile, side);

    FOR_STAGES(e, s, put, tile) {
        /* A stage that was claimed early may be used and back by now: a wait would miss that. */
        LET(e, is_unclaimed, g->pdl.early_stages ? ge(sub(s.k, tile->k_begin), ahead) : V(true));
        IF(e, is_unclaimed)
            await(e, empty(s.at), s.at.phase);
        IF(e, in_first_warp(k))
            load_stage(e, &loads, s, is_unclaimed);
        if (g->warps.cp_async)
            copy_stage(e, &loads, s);
    }
}

void producer(Emit *e, const Kernel *k)
{
    const Gemm *g = k->g;
    if (g->warps.cp_async)
        section(e, "Producer: $ warps fill the pipeline", g->warps.cp_async);
    else
        section(e, "Producer: one thread fills the pipeline");
    IF(e, g->warps.producer_threads > 1 ? V(true) : elected(e)) {
        WRITER(e, put, k);
        FOR_TILES(e, tile, k)
            produce_tile(e, k, &tile, put);
        if (g->pdl.early_offsets)
            pdl_wait(e, k->pdl); /* even with no tiles: the next kernel counts on our wait */
        pdl_release(e, k->pdl, PDL_AT_END);
        if (is_multicast(g) || g->pipeline.released_by_commit)
            drain(e, put);
    }
    if (g->warps.cp_async)
        op(e, "cp.async.wait_all;");
    sync_warp(e);
}
