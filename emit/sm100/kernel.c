#include "emit/block_scales.h"
#include "emit/producer.h"
#include "emit/sm100/sm100.h"

void sm100_kernel(Emit *e, Kernel *k)
{
    const Gemm *g = k->g;
    const Sm100 *plan = &g->sm100;
    SET_UP(e, k) {
        queue_set_up(e, k, &plan->accumulators);
        queue_set_up(e, k, &plan->replies);
        if (plan->replies.depth)
            init_barriers(e, k, plan->wanted, 1, V(producer_threads(g)));
    }
    Val memory = allocate_tensor_memory(e, k);

    if (plan->promotes)
        k->copy_extras = copy_scales;
    else if (plan->loads_chunks)
        k->load_extras = load_scale_factors;
    else if (plan->scale_block)
        k->copy_extras = copy_scale_factors;
    k->next_tile = read_reply_and_want_more;
    IF(e, is_producer(k))
        producer(e, k);

    k->next_tile = read_reply;
    IF(e, eq(k->warp, plan->mma_warp))
        multiplier(e, k, memory);
    if (plan->replies.depth)
        IF(e, eq(k->warp, plan->scheduler_warp))
            scheduler(e, k);
    IF(e, lt(k->warp, g->warps.epilogue))
        finishers(e, k, memory);

    free_tensor_memory(e, k, memory);
}
