#include "emit/sm100/epilogue_warps.h"
#include "emit/epilogue/epilogue.h"
#include "emit/load/block_scales.h"
#include "emit/scheduler/scheduler.h"
#include "emit/sm100/tmem.h"
#include "emit/sm100/widening.h"

enum { QUARTERS = 4, LANE_SHIFT = 16 };

/* One warp's part of every accumulator. */
typedef struct {
    const Kernel *k;
    Val tmem;        /* at its first lane */
    Val row, column; /* within the tile */
} Band;

/* A warp can reach only the quarter of the lanes that its number names, and shares it with one. */
static Band own_band(Emit *e, const Kernel *k, Val tmem)
{
    const Gemm *g = k->g;
    Val quarter = rem(k->warp, QUARTERS);
    bool half_full = g->warps.epilogue == QUARTERS;
    LET(e, first_lane,
        mad(quarter, WARP, half_full ? V(0) : mul(quot(k->warp, QUARTERS), FRAGMENT_ROWS)));
    Band band = {.k = k, .row = first_lane};
    band.tmem = ptx_let(e, "own_lanes", add(tmem, shl(first_lane, LANE_SHIFT)));
    if (half_full) {
        band.row = ptx_let(e, "warp_row", mul(quarter, FRAGMENT_ROWS));
    } else if (g->sm100.folded) {
        band.row = ptx_let(e, "warp_row", rem(first_lane, g->tile.m));
        band.column = ptx_let(e, "warp_column", mul(quot(first_lane, g->tile.m), g->tile.n / 2));
    }
    return band;
}

static QueueSlot await_accumulator(Emit *e, const Kernel *k, Val nth)
{
    QueueSlot slot = queue_slot(e, k, &k->g->sm100.accumulators, nth);
    await(e, slot.full, slot.lap);
    tmem_fence(e, "after");
    return slot;
}

/* One load brings 8 columns times a power of two. */
static void tmem_load(Emit *e, Val acc, Val address)
{
    for (int i = 0, count; i < acc.count; i += count) {
        count = power_of_two_in(acc.count - i, MAX_FRAGMENT_REGISTERS);
        op(e, "tcgen05.ld.sync.aligned.16x256b.x$.b32 {$}, [$];", count / 4, slice(acc, i, count),
           add(address, 2 * i));
    }
    op(e, "tcgen05.wait::ld.sync.aligned;");
}

static void release_accumulator(Emit *e, const Kernel *k, QueueSlot slot)
{
    tmem_fence(e, "before");
    sync_warp(e);
    WHEN(e, eq(k->lane, 0)) {
        if (k->g->cta_group == 2)
            arrive_at(e, slot.empty, band(k->rank, ~1));
        else
            arrive(e, slot.empty);
    }
}

/* The accumulator goes back as soon as its last subtile is in registers. */
static void take_subtile(Emit *e, const Band *b, const EpilogueWarp *w, const Tile *tile,
                         QueueSlot slot, Val column, int width)
{
    const Gemm *g = b->k->g;
    REGS(e, acc, F32, width / 2);
    tmem_load(e, acc, add(accumulator(g, b->tmem, slot), column));
    IF(e, g->schedule.kind == ONE_TILE ? V(false) : eq(column, g->warps.columns - width))
        release_accumulator(e, b->k, slot);
    epilogue_take(e, w, tile, (Fragment){acc, {b->row, add(b->column, column)}});
}

/* A commit releases no writes, so whoever writes over cp.async's must see them land itself. */
static void see_last_stages(Emit *e, const Kernel *k, const Tile *tile)
{
    int stages = k->g->pipeline.stages;
    LET(e, used, sub(tile->k_end, tile->k_begin));
    FOR(e, nth, max(sub(used, stages), 0), used, 1)
        await(e, full((PipelineState){k, .stage = rem(nth, stages)}), rem(quot(nth, stages), 2));
}

static void finish_tile(Emit *e, const Band *b, const EpilogueWarp *w, const Tile *tile)
{
    const Gemm *g = b->k->g;
    int width = g->epilogue.subtile.width, tail = g->epilogue.tail.width;
    int whole = g->warps.columns - tail;
    QueueSlot slot = await_accumulator(e, b->k, tile->turn);
    if (g->split.reuses_stages && g->warps.cp_async)
        see_last_stages(e, b->k, tile);
    epilogue_end_main_loop(e, w);
    FOR(e, column, 0, whole, width)
        take_subtile(e, b, w, tile, slot, column, width);
    if (tail)
        take_subtile(e, b, w, tile, slot, V(whole), tail);
}

static void add_product(Emit *e, const Band *b, Val acc, QueueSlot slot, Val slot_scales)
{
    const Gemm *g = b->k->g;
    int count =
        power_of_two_in(acc.count | g->epilogue.subtile.width / 2, MAX_FRAGMENT_REGISTERS / 2);
    for (int i = 0; i < acc.count; i += count)
        SCOPE(e) {
            REGS(e, product, F32, count);
            Fragment part = {product, {b->row, add(b->column, 2 * i)}};
            BlockScales scales = read_scales(e, b->k, slot_scales, part);
            tmem_load(e, product, add(accumulator(g, b->tmem, slot), 2 * i));
            if (i + count == acc.count)
                release_accumulator(e, b->k, slot);
            add_scaled(e, g, &scales, slice(acc, i, count), product);
        }
}

/* The MMA has no fp32 scales, so registers scale each K tile's products and add them up. */
static void promote_tile(Emit *e, const Band *b, const EpilogueWarp *w, const Tile *tile,
                         PipelineState get, Val products)
{
    const Kernel *k = b->k;
    const Gemm *g = k->g;
    REGS(e, acc, F32, g->warps.columns / 2);
    for (int i = 0; i < acc.count; i++)
        set(e, at(acc, i), 0.0);
    FOR_STAGES(e, s, get, tile) {
        await(e, full(s.at), s.at.phase);
        for (int i = 0; i < g->k_group; i++) {
            QueueSlot slot = await_accumulator(e, k, products);
            add_product(e, b, acc, slot, slot_scales(s.at, i));
            count_item(e, &g->sm100.accumulators, products);
        }
        WHEN(e, eq(k->lane, 0))
            arrive(e, empty(s.at));
    }
    epilogue_end_main_loop(e, w);
    epilogue_take(e, w, tile, (Fragment){acc, {b->row, b->column}});
}

void epilogue_warps(Emit *e, const Kernel *k, Val tmem)
{
    const Gemm *g = k->g;
    section(e, "Epilogue: $ warps each finish 16 rows by $ columns", g->warps.epilogue,
            g->warps.columns);
    Band band = own_band(e, k, tmem);
    EpilogueWarp epilogue = epilogue_open(e, k);
    PipelineState get = g->promotes || widens(g) ? STATE_OPEN(e, get, k, 0) : (PipelineState){0};
    Val products = g->promotes ? ptx_var(e, "products", V(0)) : V(0);
    Widener widener = widens(g) ? widener_open(e, k, band.row) : (Widener){0};
    Val chunks = widens(g) ? ptx_var(e, "chunks", V(0)) : V(0);
    pdl_wait(e, k->pdl);
    FOR_TILES(e, tile, k) {
        epilogue_begin_tile(e, &epilogue, &tile);
        if (widens(g))
            widen_tile(e, &widener, &tile, get, band.tmem, chunks);
        if (g->promotes)
            promote_tile(e, &band, &epilogue, &tile, get, products);
        else
            finish_tile(e, &band, &epilogue, &tile);
        epilogue_end_tile(e, &epilogue, &tile);
    }
    epilogue_close(e, &epilogue);
}
