#include "emit/gemm/reduce.h"
#include "emit/epilogue/epilogue.h"
#include "emit/epilogue/split_k.h"
#include "emit/scheduler/groups.h"
#include "emit/scheduler/scheduler.h"

void split_reduce_kernel(Emit *e, Kernel *k)
{
    const Gemm *g = k->g;
    int warps = g->warps.epilogue;
    k->is_reducer = true;
    if (g->pdl.level != PDL_OFF) {
        pdl_wait(e, PDL_AT_BEGINNING);
        pdl_release(e, PDL_AT_BEGINNING, PDL_AT_BEGINNING);
    }
    if (g->schedule.groups)
        groups_set_up(e, k);

    section(e, "Each warp sums one unit at a time, slice by slice, and finishes it");
    EpilogueWarp w = epilogue_open(e, k);
    LET(e, units, mul(wide(quot(k->tile_count, g->split.ways)), cluster_size(g) * split_units(g)));
    FOR(e, nth, mad(special(e, "%ctaid.x"), warps, k->warp), units,
        mul(special(e, "%nctaid.x"), warps)) {
        LET(e, cta, narrow(quot(nth, split_units(g))));
        k->place[ROWS] = rem(cta, g->cluster.m);
        k->place[COLUMNS] = rem(quot(cta, g->cluster.m), g->cluster.n);
        Tile tile = {.index = mul(quot(cta, cluster_size(g)), g->split.ways)};
        locate_tile(e, k, &tile);
        epilogue_begin_tile(e, &w, &tile);
        sum_unit(e, &w, &tile, narrow(rem(nth, split_units(g))),
                 slice_address(k, param(e, k->entry, "partials"), nth, V(0)));
    }
    epilogue_close(e, &w);
}
