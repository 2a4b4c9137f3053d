#include "src/plan/sm100/planner.h"

int sm100_propose(const Planning *p, Config *out, int capacity)
{
    (void)capacity;
    *out = *p->config;
    out->mma_shape = (Shape){out->cta_group == 1 ? 128 : 256, 256, mma_depth(out)};
    return 1;
}

int sm100_explore(const Planning *p, Config *out, int capacity)
{
    return sm100_propose(p, out, capacity);
}
