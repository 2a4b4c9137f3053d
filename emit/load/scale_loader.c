#include "emit/load/scale_loader.h"
#include "emit/load/weight_scales.h"
#include "emit/scheduler/scheduler.h"

enum { MOST_HELD = 12 };

static const ScaleCopier *copier_of(const Gemm *g)
{
    return widens(g) ? &weight_scale_copier : &block_scale_copier;
}

/* The first `held` addresses go into registers, and the rest are worked out at each use. */
static ScaleSources find_scales(Emit *e, const Kernel *k, const Tile *tile, int held)
{
    const ScaleCopier *copier = copier_of(k->g);
    ScaleSources s;
    for (int table = 0; table < SCALE_TABLES; table++)
        for (int round = 0; round * scale_threads(k->g) < copier->count(k->g, table); round++) {
            Val first = copier->source(k, tile, table, nth_scale(k, round));
            s.first[table][round] = held-- > 0 ? ptx_let(e, "scale_source", first) : first;
        }
    return s;
}

static void copy_to_slot(Emit *e, const Kernel *k, const ScaleSources *s, Val k_tile, Val slot)
{
    const PipelinePlan *pipeline = &k->g->pipeline;
    copier_of(k->g)->copy(e, k, s, k_tile,
                          mad(slot, pipeline->scale_bytes, reserved(k, pipeline->scales)));
}

void copy_scales(Emit *e, const Kernel *k, const Tile *tile, Val k_tile, Val slot)
{
    ScaleSources sources = find_scales(e, k, tile, 0);
    copy_to_slot(e, k, &sources, k_tile, slot);
}

/* The weights' own scales go as far ahead of the wait as the weights do. */
static void head_start(Emit *e, const Kernel *k, const Tile *tile, const ScaleSources *s)
{
    const Gemm *g = k->g;
    Val first = mul(tile->k_begin, g->k_group);
    for (int i = 0; i < g->widening.table_count && g->pdl.prefetch_tiles; i++)
        WHEN(e, lt(mul(first, g->tile.k), k->depth))
            FOR_SCALE_ROUNDS(e, k, round, g->tile.m)
                op(e, "prefetch.global.L2 [$];",
                   add(s->first[i][round], groups_offset(g, &g->widening.tables[i], first)));
    pdl_wait(e, k->pdl);
}

void scale_loader(Emit *e, const Kernel *k)
{
    const Gemm *g = k->g;
    section(e, "One warp copies each K tile's scales$",
            widens(g) ? "" : ": the tokens', then the weights'");
    WRITER(e, put, k);
    if (!widens(g))
        pdl_wait(e, k->pdl);
    FOR_TILES(e, tile, k) {
        /* Address arithmetic in the loop would take issue slots from the consumers beside it. */
        ScaleSources sources = find_scales(e, k, &tile, MOST_HELD);
        IF(e, both(widens(g) && !g->pdl.early_stages, eq(tile.turn, 0)))
            head_start(e, k, &tile, &sources);
        FOR_STAGES(e, s, put, &tile) {
            await(e, empty(s.at), s.at.phase);
            for (int i = 0; i < g->k_group; i++)
                copy_to_slot(e, k, &sources, mad(s.k, g->k_group, i), slot(s.at, i));
            op(e, "cp.async.mbarrier.arrive.noinc.shared.b64 [$];", full(s.at));
        }
    }
    op(e, "cp.async.wait_all;");
}
