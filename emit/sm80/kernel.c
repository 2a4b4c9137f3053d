#include "emit/sm80/kernel.h"
#include "emit/epilogue/epilogue.h"
#include "emit/load/cp_async.h"
#include "emit/load/scale_loader.h"
#include "emit/scheduler/groups.h"
#include "emit/scheduler/scheduler.h"
#include "emit/sm80/mma.h"

typedef struct {
    const Tile *tile;
    CpAsyncLoader cp_async[SIDES];
} TileLoaders;

/* Counting through the stage's K tiles, each of which has so many `parts`. */
static void copy_both(Emit *e, RegisterStage *t, const TileLoaders *loads, Val k_stage,
                      PipelineState put, int part, int parts)
{
    const Gemm *g = put.k->g;
    int i = part / parts;
    Val k_tile = mad(k_stage, g->k_group, i);
    if (stages_scales(g) && part % parts == 0)
        copy_scales(e, put.k, loads->tile, k_tile, slot(put, i));
    for (Side side = 0; side < SIDES; side++)
        copy_part(e, t, &loads->cp_async[side], k_tile, slot_address(put, i), part % parts, parts);
}

static void commit_stage(Emit *e, RegisterStage *t)
{
    flush_registers(e, t);
    op(e, "cp.async.commit_group;");
}

static void await_oldest_stage(Emit *e, const Gemm *g)
{
    op(e, "cp.async.wait_group $;", g->pipeline.stages - 2);
    sync_cta(e);
}

static void fill_pipeline(Emit *e, const Kernel *k, const TileLoaders *loads)
{
    const PipelinePlan *pipeline = &k->g->pipeline;
    FOR(e, stage, 0, pipeline->stages - 1, 1) {
        RegisterStage staged = register_stage_open(e, k->g);
        for (int i = 0; i < k->g->k_group; i++)
            copy_both(e, &staged, loads, add(loads->tile->k_begin, stage),
                      (PipelineState){k, stage, V(0)}, i, 1);
        commit_stage(e, &staged);
    }
}

static PipelineState neighbour(Emit *e, PipelineState c, const char *name, bool is_next)
{
    int last = c.k->g->pipeline.stages - 1;
    Val stage = is_next ? choose(eq(c.stage, last), 0, add(c.stage, 1))
                        : choose(eq(c.stage, 0), last, sub(c.stage, 1));
    return (PipelineState){c.k, ptx_let(e, name, stage), V(0)};
}

/*
 * Each k-block loads the next one's fragments, starts some copies into the stage read last,
 * and multiplies. Copies past the end of K read nothing.
 */
static void run_stage(Emit *e, const WarpMma *m, const TileLoaders *loads, StageLoop s)
{
    const Gemm *g = m->k->g;
    int per_tile = k_blocks_in_tile(g), k_blocks = g->k_group * per_tile;
    /* With two stages, the copies are awaited at the end of this one, so they all start at once. */
    int parts = g->pipeline.stages > 2 ? per_tile - 1 : 1;
    PipelineState put = neighbour(e, s.at, "vacant", false),
                  next = neighbour(e, s.at, "next", true);
    LET(e, stage, slot_address(s.at, 0));
    RegisterStage staged = register_stage_open(e, g);
    BlockScales scales[MAX_WARP_ROWS / FRAGMENT_ROWS];
    for (int k_block = 0; k_block < k_blocks; k_block++) {
        comment(e, "k-block $", k_block);
        bool ends_k_tile = k_block % per_tile == per_tile - 1;
        for (int i = 0; ends_k_tile && i < g->sm80.rows / FRAGMENT_ROWS; i++)
            scales[i] = read_scales(e, m->k, slot_scales(s.at, k_block / per_tile), acc_rows(m, i));
        if (k_block + 1 < k_blocks) {
            load_fragments(e, m, stage, k_block + 1);
            widen_fragments(e, m, s.at, s.k, k_block + 1);
        } else {
            commit_stage(e, &staged);
            await_oldest_stage(e, g);
            load_fragments(e, m, slot_address(next, 0), 0);
            widen_fragments(e, m, next, add(s.k, 1), 0);
        }
        if (k_block < g->k_group * parts)
            copy_both(e, &staged, loads, add(s.k, g->pipeline.stages - 1), put, k_block, parts);
        multiply_fragments(e, m, k_block);
        if (ends_k_tile)
            promote(e, m, scales);
    }
}

static void main_loop(Emit *e, const WarpMma *m, const Tile *tile)
{
    const Kernel *k = m->k;
    TileLoaders loads = {.tile = tile};
    for (Side side = 0; side < SIDES; side++)
        loads.cp_async[side] = cp_async_open(e, k, tile, side);
    IF(e, gt(tile->turn, 0))
        sync_cta(e); /* all have left the last tile's pipeline */
    fill_pipeline(e, k, &loads);
    for (int i = 0; i < m->acc.count; i++)
        set(e, at(m->acc, i), 0.0);

    PipelineState get = {k, ptx_var(e, "get_stage", V(0)), V(0)};
    await_oldest_stage(e, k->g);
    load_fragments(e, m, k->smem, 0);
    for (int block = 0; block < widened_blocks(k->g); block++)
        widener_begin_tile(e, &m->wideners[block], tile);
    widen_fragments(e, m, get, tile->k_begin, 0);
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
    WarpMma m = warp_mma_open(e, k);
    pdl_wait(e, k->pdl);
    pdl_release(e, k->pdl, PDL_AT_BEGINNING);
    EpilogueWarp epilogue = epilogue_open(e, k);

    FOR_TILES(e, tile, k) {
        epilogue_begin_tile(e, &epilogue, &tile);
        main_loop(e, &m, &tile);
        WHEN(e, is_last_tile(e, k, &tile))
            pdl_release(e, k->pdl, PDL_AT_END);
        section(e, "Epilogue");
        for (int block = 0; block < g->sm80.rows / FRAGMENT_ROWS; block++)
            epilogue_take(e, &epilogue, &tile, acc_rows(&m, block));
    }
}
