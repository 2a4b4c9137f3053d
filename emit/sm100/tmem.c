#include "emit/sm100/tmem.h"

void tmem_fence(Emit *e, const char *when)
{
    op(e, "tcgen05.fence::$_thread_sync;", when);
}

/*
 * Every role waits for it, the producer too: were the next kernel released first, it could take
 * the columns and then wait for us.
 */
Val allocate_tmem(Emit *e, const Kernel *k)
{
    const Gemm *g = k->g;
    const Sm100 *plan = &g->sm100;
    Val address = reserved(k, plan->address);
    section(e, "TMEM: $ x $ columns of accumulators$", plan->accumulators.depth, g->warps.columns,
            g->op->scale_block ? ", then the scale factors" : "");
    IF(e, eq(k->warp, 0)) {
        op(e, "tcgen05.alloc.cta_group::$.sync.aligned.shared::cta.b32 [$], $;", g->cta_group,
           address, plan->columns);
        op(e, "tcgen05.relinquish_alloc_permit.cta_group::$.sync.aligned;", g->cta_group);
    }
    tmem_fence(e, "before");
    sync_cta(e);
    tmem_fence(e, "after");
    return ptx_let(e, "tmem", expr(e, S32, "ld.shared.b32 $, [$];", address));
}

void free_tmem(Emit *e, const Kernel *k, Val tmem)
{
    const Gemm *g = k->g;
    section(e, "Teardown: no CTA leaves while another may still signal it or read from it");
    tmem_fence(e, "before");
    if (cluster_size(g) > 1) {
        op(e, "barrier.cluster.arrive;");
        op(e, "barrier.cluster.wait;");
    } else {
        sync_cta(e);
    }
    IF(e, eq(k->warp, 0)) {
        tmem_fence(e, "after");
        op(e, "tcgen05.dealloc.cta_group::$.sync.aligned.b32 $, $;", g->cta_group, tmem,
           g->sm100.columns);
    }
}
