#include "emit/sm80/kernel.h"

#include "emit/epilogue/epilogue.h"
#include "emit/load/cp_async.h"
#include "emit/scheduler/groups.h"
#include "emit/scheduler/scheduler.h"
#include "emit/sm80/mma.h"

typedef struct {
    const Tile *tile;
    Copier copiers[SIDES];
} Loads;

/* Counting through the stage's K tiles, each of which has so many `parts`. */
static void copy_both(Emit *e, Transit *t, const Loads *loads, Val k_stage, Cursor put, int part,
                      int parts)
{
    const Gemm *g = put.k->g;
    int i = part / parts;
    Val k_tile = mad(k_stage, g->ring.k_group, i);
    if (promotion_scales(g) && part % parts == 0)
        copy_scales(e, put.k, loads->tile, k_tile, slot(put, i));
    for (Side side = 0; side < SIDES; side++)
        copy_part(e, t, &loads->copiers[side], k_tile, slot_address(put, i), part % parts, parts);
}

static void commit_stage(Emit *e, Transit *t)
{
    store_transit(e, t);
    op(e, "cp.async.commit_group;");
}

static void await_oldest_stage(Emit *e, const Gemm *g)
{
    op(e, "cp.async.wait_group $;", g->ring.stages - 2);
    sync_cta(e);
}

static void fill_ring(Emit *e, const Kernel *k, const Loads *loads)
{
    const RingPlan *ring = &k->g->ring;
    FOR(e, stage, 0, ring->stages - 1, 1) {
        Transit transit = transit_open(e, k->g);
        for (int i = 0; i < ring->k_group; i++)
            copy_both(e, &transit, loads, add(loads->tile->k_begin, stage),
                      (Cursor){k, stage, V(0)}, i, 1);
        commit_stage(e, &transit);
    }
}

static Cursor neighbour(Emit *e, Cursor c, const char *name, bool is_next)
{
    int last = c.k->g->ring.stages - 1;
    Val stage = is_next ? choose(eq(c.stage, last), 0, add(c.stage, 1))
                        : choose(eq(c.stage, 0), last, sub(c.stage, 1));
    return (Cursor){c.k, ptx_let(e, name, stage), V(0)};
}

/*
 * Each step loads the next one's fragments, starts some copies into the stage that was read last,
 * and multiplies. Copies past the end of K read nothing.
 */
static void run_stage(Emit *e, const Multiplier *m, const Loads *loads, StageLoop s)
{
    const Gemm *g = m->k->g;
    int per_tile = steps_in_k_tile(g), steps = g->ring.k_group * per_tile;
    /* With two stages, the copies are awaited at the end of this one, so they all start at once. */
    int parts = g->ring.stages > 2 ? per_tile - 1 : 1;
    Cursor put = neighbour(e, s.at, "vacant", false), next = neighbour(e, s.at, "next", true);
    LET(e, stage, slot_address(s.at, 0));
    Transit transit = transit_open(e, g);
    BlockScales scales[MAX_WARP_ROWS / FRAGMENT_ROWS];
    for (int step = 0; step < steps; step++) {
        comment(e, "Step $", step);
        bool ends_k_tile = step % per_tile == per_tile - 1;
        for (int i = 0; ends_k_tile && i < g->sm80.rows / FRAGMENT_ROWS; i++)
            scales[i] = read_scales(e, m->k, slot_scales(s.at, step / per_tile), row_of_sums(m, i));
        if (step + 1 < steps) {
            load_fragments(e, m, stage, step + 1);
        } else {
            commit_stage(e, &transit);
            await_oldest_stage(e, g);
            load_fragments(e, m, slot_address(next, 0), 0);
        }
        if (step < g->ring.k_group * parts)
            copy_both(e, &transit, loads, add(s.k, g->ring.stages - 1), put, step, parts);
        multiply_fragments(e, m, step);
        if (ends_k_tile)
            promote(e, m, scales);
    }
}

static void main_loop(Emit *e, const Multiplier *m, const Tile *tile)
{
    const Kernel *k = m->k;
    Loads loads = {.tile = tile};
    for (Side side = 0; side < SIDES; side++)
        loads.copiers[side] = copier_open(e, k, tile, side);
    IF(e, gt(tile->turn, 0))
        sync_cta(e); /* all have left the last tile's ring */
    fill_ring(e, k, &loads);
    for (int i = 0; i < m->sums.count; i++)
        set(e, at(m->sums, i), 0.0);

    Cursor get = {k, ptx_var(e, "get_stage", V(0)), V(0)};
    await_oldest_stage(e, k->g);
    load_fragments(e, m, k->ring, 0);
    FOR_STAGES(e, s, get, tile) {
        run_stage(e, m, &loads, s);
    }
    op(e, "cp.async.wait_all;");
}

void sm80_kernel(Emit *e, Kernel *k)
{
    const Gemm *g = k->g;
    if (g->schedule.groups)
        groups_set_up(e, k);
    section(e, "Each warp multiplies $ rows by $ columns", g->sm80.rows, g->warps.columns);
    Multiplier m = multiplier_open(e, k);
    pdl_wait(e, k->pdl);
    pdl_release(e, k->pdl, PDL_AT_BEGINNING);
    Finisher finisher = epilogue_open(e, k);

    FOR_TILES(e, tile, k) {
        epilogue_begin_tile(e, &finisher, &tile);
        main_loop(e, &m, &tile);
        WHEN(e, is_last_tile(e, k, &tile))
            pdl_release(e, k->pdl, PDL_AT_END);
        section(e, "Epilogue");
        for (int block = 0; block < g->sm80.rows / FRAGMENT_ROWS; block++) {
            Fragment f = row_of_sums(&m, block);
            epilogue_take_sums(e, &finisher, &tile, f.sums, f.corner[ROWS], f.corner[COLUMNS]);
        }
    }
}
