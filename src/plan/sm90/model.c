#include "src/plan/sm90/planner.h"

int sm90_propose(const Planning *p, Config *out, int capacity)
{
    (void)capacity;
    Config *c = out;
    *c = *p->config;
    int m = size_or_large(c->m);
    if (c->swap_ab == AUTO)
        c->swap_ab = m <= 64;
    int width = c->swap_ab ? MIN(ROUND_UP(m, 16), 128) : 128;
    c->mma_shape = (Shape){64, width, k_tile_depth(c) / 4};
    if (c->pdl_level == AUTO)
        c->pdl_level = PDL_AT_END;
    if (c->cluster_shape.m == AUTO)
        c->cluster_shape = (Shape){1, 1, 1};
    return 1;
}

int sm90_explore(const Planning *p, Config *out, int capacity)
{
    return sm90_propose(p, out, capacity);
}
