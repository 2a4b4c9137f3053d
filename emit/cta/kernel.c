#include "emit/cta/kernel.h"

Val rank_at(const Kernel *k, Val row_place, Val column_place)
{
    Shape cluster = k->g->cluster;
    return mad(mad(k->slice, cluster.n, column_place), cluster.m, row_place);
}

void init_barriers(Emit *e, const Kernel *k, int offset, int count, Val arrivals)
{
    for (int i = 0; i < count; i++)
        op(e, "mbarrier.init.shared.b64 [$], $;", reserved(k, offset + i * BARRIER_BYTES),
           arrivals);
}
