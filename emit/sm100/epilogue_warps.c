#include "emit/sm100/epilogue_warps.h"

#include "emit/epilogue/epilogue.h"
#include "emit/load/block_scales.h"
#include "emit/scheduler/scheduler.h"
#include "emit/sm100/tmem.h"

enum { QUARTERS = 4, LANE_SHIFT = 16 };

/* One warp's part of every accumulator. */
typedef struct {
    const Kernel *k;
    Val memory;      /* at its first lane */
    Val row, column; /* within the tile */
} Band;

/* A warp can reach only the quarter of the lanes that its number names, and shares it with one. */
static Band own_band(Emit *e, const Kernel *k, Val memory)
{
    const Gemm *g = k->g;
    Val quarter = rem(k->warp, QUARTERS);
    bool half_full = g->warps.epilogue == QUARTERS;
    LET(e, first_lane,
        mad(quarter, WARP, half_full ? V(0) : mul(quot(k->warp, QUARTERS), FRAGMENT_ROWS)));
    Band band = {.k = k, .row = first_lane};
    band.memory = ptx_let(e, "own_lanes", add(memory, shl(first_lane, LANE_SHIFT)));
    if (half_full) {
        band.row = ptx_let(e, "warp_row", mul(quarter, FRAGMENT_ROWS));
    } else if (g->sm100.folded) {
        band.row = ptx_let(e, "warp_row", rem(first_lane, g->tile.m));
        band.column = ptx_let(e, "warp_column", mul(quot(first_lane, g->tile.m), g->tile.n / 2));
    }
    return band;
}

static Slot await_accumulator(Emit *e, const Kernel *k, Val nth)
{
    Slot slot = queue_slot(e, k, &k->g->sm100.accumulators, nth);
    await(e, slot.full, slot.lap);
    fence_after_sync(e);
    return slot;
}

/* One load brings 8 columns times a power of two. */
static void load_sums(Emit *e, Val sums, Val address)
{
    for (int i = 0, count; i < sums.count; i += count) {
        count = power_of_two_in(sums.count - i, MAX_FRAGMENT_REGISTERS);
        op(e, "tcgen05.ld.sync.aligned.16x256b.x$.b32 {$}, [$];", count / 4, slice(sums, i, count),
           add(address, 2 * i));
    }
    op(e, "tcgen05.wait::ld.sync.aligned;");
}

static void release_accumulator(Emit *e, const Kernel *k, Slot slot)
{
    fence_before_sync(e);
    sync_warp(e);
    WHEN(e, eq(k->lane, 0)) {
        if (k->g->cta_group == 2)
            arrive_at(e, slot.empty, band(k->rank, ~1));
        else
            arrive(e, slot.empty);
    }
}

/* The accumulator goes back as soon as its last step is in registers. */
static void take_step(Emit *e, const Band *b, const Finisher *f, const Tile *tile, Slot slot,
                      Val column, int width)
{
    const Gemm *g = b->k->g;
    REGS(e, sum, F32, width / 2);
    load_sums(e, sum, add(accumulator(g, b->memory, slot), column));
    IF(e, g->schedule.kind == ONE_TILE ? V(false) : eq(column, g->warps.columns - width))
        release_accumulator(e, b->k, slot);
    epilogue_take_sums(e, f, tile, sum, b->row, add(b->column, column));
}

/* A commit releases no writes, so whoever writes over the copiers' must see them land itself. */
static void see_last_stages(Emit *e, const Kernel *k, const Tile *tile)
{
    int stages = k->g->ring.stages;
    LET(e, used, sub(tile->k_end, tile->k_begin));
    FOR(e, nth, max(sub(used, stages), 0), used, 1)
        await(e, full((Cursor){k, .stage = rem(nth, stages)}), rem(quot(nth, stages), 2));
}

static void finish_tile(Emit *e, const Band *b, const Finisher *f, const Tile *tile)
{
    const Gemm *g = b->k->g;
    int step = g->epilogue.step.width, tail = g->epilogue.tail.width;
    int whole = g->warps.columns - tail;
    Slot slot = await_accumulator(e, b->k, tile->turn);
    if (g->split.reuses_ring && g->warps.copiers)
        see_last_stages(e, b->k, tile);
    epilogue_end_main_loop(e, f);
    FOR(e, column, 0, whole, step)
        take_step(e, b, f, tile, slot, column, step);
    if (tail)
        take_step(e, b, f, tile, slot, V(whole), tail);
}

static void add_product(Emit *e, const Band *b, Val sums, Slot slot, Val slot_scales)
{
    const Gemm *g = b->k->g;
    int count =
        power_of_two_in(sums.count | g->epilogue.step.width / 2, MAX_FRAGMENT_REGISTERS / 2);
    for (int i = 0; i < sums.count; i += count)
        SCOPE(e) {
            REGS(e, product, F32, count);
            Fragment part = {product, {b->row, add(b->column, 2 * i)}};
            BlockScales scales = read_scales(e, b->k, slot_scales, part);
            load_sums(e, product, add(accumulator(g, b->memory, slot), 2 * i));
            if (i + count == sums.count)
                release_accumulator(e, b->k, slot);
            add_scaled(e, g, &scales, slice(sums, i, count), product);
        }
}

/* The MMA has no fp32 scales, so registers scale each K tile's products and add them up. */
static void promote_tile(Emit *e, const Band *b, const Finisher *f, const Tile *tile, Cursor get,
                         Val products)
{
    const Kernel *k = b->k;
    const Gemm *g = k->g;
    REGS(e, sum, F32, g->warps.columns / 2);
    for (int i = 0; i < sum.count; i++)
        set(e, at(sum, i), 0.0);
    FOR_STAGES(e, s, get, tile) {
        await(e, full(s.at), s.at.phase);
        for (int i = 0; i < g->ring.k_group; i++) {
            Slot slot = await_accumulator(e, k, products);
            add_product(e, b, sum, slot, slot_scales(s.at, i));
            count_item(e, &g->sm100.accumulators, products);
        }
        WHEN(e, eq(k->lane, 0))
            arrive(e, empty(s.at));
    }
    epilogue_end_main_loop(e, f);
    epilogue_take_sums(e, f, tile, sum, b->row, b->column);
}

void finishers(Emit *e, const Kernel *k, Val memory)
{
    const Gemm *g = k->g;
    section(e, "Epilogue: $ warps each finish 16 rows by $ columns", g->warps.epilogue,
            g->warps.columns);
    Band band = own_band(e, k, memory);
    Finisher finisher = epilogue_open(e, k);
    Cursor get = g->sm100.promotes ? cursor_open(e, k, "get_stage", "get_phase", 0) : (Cursor){0};
    Val products = g->sm100.promotes ? ptx_var(e, "products", V(0)) : V(0);
    pdl_wait(e, k->pdl);
    FOR_TILES(e, tile, k) {
        epilogue_begin_tile(e, &finisher, &tile);
        if (g->sm100.promotes)
            promote_tile(e, &band, &finisher, &tile, get, products);
        else
            finish_tile(e, &band, &finisher, &tile);
        epilogue_end_tile(e, &finisher, &tile);
    }
    epilogue_close(e, &finisher);
}
