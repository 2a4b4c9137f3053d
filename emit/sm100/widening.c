#include "emit/sm100/widening.h"
#include "emit/sm100/tmem.h"

Val operand_columns(const Gemm *g, Val tmem, QueueSlot slot)
{
    return mad(slot.index, g->widening.chunk / 2,
               add(tmem, g->sm100.accumulators.depth * g->warps.columns));
}

static void send_chunk(Emit *e, const Widener *w, int depth, Val tmem, Val chunks)
{
    const Kernel *k = w->k;
    const Gemm *g = k->g;
    REGS(e, weights, S32, g->widening.chunk / K_BLOCK * OPERAND_REGISTERS);
    widen(e, w, depth, weights);
    QueueSlot slot = queue_slot(e, k, &g->sm100.operands, chunks);
    await_empty(e, slot);
    tmem_fence(e, "after");
    op(e, "tcgen05.st.sync.aligned.16x128b.x$.b32 [$], {$};", weights.count / 2,
       operand_columns(g, tmem, slot), weights);
    op(e, "tcgen05.wait::st.sync.aligned;");
    tmem_fence(e, "before");
    sync_warp(e);
    WHEN(e, eq(k->lane, 0))
        arrive(e, slot.full);
    count_item(e, &g->sm100.operands, chunks);
}

void widen_tile(Emit *e, const Widener *w, const Tile *tile, PipelineState get, Val tmem,
                Val chunks)
{
    const Gemm *g = w->k->g;
    widener_begin_tile(e, w, tile);
    FOR_STAGES(e, s, get, tile) {
        await(e, full(s.at), s.at.phase);
        for (int i = 0; i < g->k_group; i++)
            for (int depth = 0; depth < g->tile.k; depth += g->widening.chunk)
                SCOPE(e) {
                    read_chunk(e, w, slot(s.at, i), mad(s.k, g->k_group, i), depth);
                    send_chunk(e, w, depth, tmem, chunks);
                }
        finish_reading(e);
        WHEN(e, eq(w->k->lane, 0))
            arrive(e, empty(s.at));
    }
}
