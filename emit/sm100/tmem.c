#include "emit/sm100/tmem.h"

void fence_before_sync(Emit *e)
{
    op(e, "tcgen05.fence::before_thread_sync;");
}

void fence_after_sync(Emit *e)
{
    op(e, "tcgen05.fence::after_thread_sync;");
}

/*
 * Every role waits for it, the producer too: were the next kernel released first, it could take
 * the columns and then wait for us.
 */
Val allocate_tensor_memory(Emit *e, const Kernel *k)
{
    const Gemm *g = k->g;
    const Sm100 *plan = &g->sm100;
    Val address = reserved(k, plan->address);
    section(e, "Tensor memory: $ x $ columns of sums$", plan->accumulators.depth, g->warps.columns,
            g->op->scale_block ? ", then the scale factors" : "");
    IF(e, eq(k->warp, 0)) {
        op(e, "tcgen05.alloc.cta_group::$.sync.aligned.shared::cta.b32 [$], $;", g->cta_group,
           address, plan->columns);
        op(e, "tcgen05.relinquish_alloc_permit.cta_group::$.sync.aligned;", g->cta_group);
    }
    fence_before_sync(e);
    sync_cta(e);
    fence_after_sync(e);
    return ptx_let(e, "tensor_memory", expr(e, S32, "ld.shared.b32 $, [$];", address));
}

void free_tensor_memory(Emit *e, const Kernel *k, Val memory)
{
    const Gemm *g = k->g;
    section(e, "Teardown: no CTA leaves while another may still signal it or read from it");
    fence_before_sync(e);
    if (cluster_size(g) > 1) {
        op(e, "barrier.cluster.arrive;");
        op(e, "barrier.cluster.wait;");
    } else {
        sync_cta(e);
    }
    IF(e, eq(k->warp, 0)) {
        fence_after_sync(e);
        op(e, "tcgen05.dealloc.cta_group::$.sync.aligned.b32 $, $;", g->cta_group, memory,
           g->sm100.columns);
    }
}
