#include "emit/sm100/kernel.h"
#include "emit/gemm/prologue.h"
#include "emit/load/producer.h"
#include "emit/load/scale_loader.h"
#include "emit/sm100/epilogue_warps.h"
#include "emit/sm100/launch_control.h"
#include "emit/sm100/mma_warp.h"
#include "emit/sm100/scale_factors.h"
#include "emit/sm100/tmem.h"

/* The producer also brings the scales, and sets the scheduler's pace. */
static Kernel as_producer(Kernel k)
{
    k.next_tile = read_reply_and_want_more;
    if (stages_scales(k.g))
        k.copy_extras = copy_scales;
    else if (k.g->sm100.loads_chunks)
        k.load_extras = load_scale_factors;
    else if (k.g->op->scale_block)
        k.copy_extras = copy_scale_factors;
    return k;
}

void sm100_kernel(Emit *e, Kernel *k)
{
    const Gemm *g = k->g;
    const Sm100 *plan = &g->sm100;
    k->next_tile = read_reply;
    SET_UP(e, k) {
        queue_set_up(e, k, &plan->accumulators);
        queue_set_up(e, k, &plan->operands);
        queue_set_up(e, k, &plan->replies);
        if (plan->replies.depth)
            init_barriers(e, k, plan->wanted, 1, V(g->warps.producer_threads));
    }
    Val tmem = allocate_tmem(e, k);

    IF(e, ge(k->warp, g->warps.epilogue)) {
        if (g->warps.other_registers)
            op(e, "setmaxnreg.dec.sync.aligned.u32 $;", g->warps.other_registers);
        Kernel loading = as_producer(*k);
        IF(e, is_producer(k))
            producer(e, &loading);
        IF(e, eq(k->warp, plan->mma_warp))
            mma_warp(e, k, tmem);
        if (plan->replies.depth)
            IF(e, eq(k->warp, plan->scheduler_warp))
                scheduler(e, k);
    }
    ELSE(e) {
        if (g->warps.epilogue_registers)
            op(e, "setmaxnreg.inc.sync.aligned.u32 $;", g->warps.epilogue_registers);
        k->next_tile = read_reply_and_clear;
        epilogue_warps(e, k, tmem);
    }
    free_tmem(e, k, tmem);
}
