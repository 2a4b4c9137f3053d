#include "emit/scheduler/grid.h"

Val slices_in_index(const Kernel *k)
{
    const Gemm *g = k->g;
    if (g->schedule.slice_stages)
        return cdiv(max(k->depth, 1), g->schedule.slice_stages * g->tile.k);
    return V(g->split.reduction == IN_CLUSTER ? 1 : g->split.ways);
}

Val spans(const Kernel *k, Side side, Val extent)
{
    return cdiv(extent, cluster_span(k->g, side));
}

Val tiles_across(const Kernel *k)
{
    return mul(spans(k, weight_side(k->g), k->n), slices_in_index(k));
}
