#include "emit/sm100/launch_control.h"
#include "emit/epilogue/tail.h"
#include "emit/scheduler/scheduler.h"
#include "emit/sm100/queue.h"

static Val reply_address(const Kernel *k, QueueSlot slot)
{
    return mad(slot.index, REPLY_BYTES, reserved(k, k->g->sm100.reply_buffer));
}

static void read_reply_as(Emit *e, const Kernel *k, const Tile *tile, bool is_epilogue)
{
    const Gemm *g = k->g;
    comment(e, "The next tile is that of the cluster which the scheduler canceled, if any.");
    SCOPE(e) {
        QueueSlot slot = queue_slot(e, k, &g->sm100.replies, tile->turn);
        await(e, slot.full, slot.lap);
        op(e, ".reg .b128 %reply;");
        op(e, "ld.shared.b128 %reply, [$];", reply_address(k, slot));
        set(e, tile->index, k->tile_count);
        IF(e, expr(e, PRED, "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 $, %reply;")) {
            Val cta = expr(
                e, S32, "clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 $, %reply;");
            set(e, tile->index, quot(cta, g->cluster.m));
            if (is_epilogue)
                clear_tail(e, k, mad(tile->index, g->cluster.m, k->place[ROWS]));
        }
        op(e, "fence.proxy.async.shared::cta;");
        if (cluster_size(g) > 1)
            arrive_at(e, slot.empty, V(0));
        else
            arrive(e, slot.empty);
    }
}

void read_reply(Emit *e, const Kernel *k, const Tile *tile)
{
    read_reply_as(e, k, tile, false);
}

void read_reply_and_clear(Emit *e, const Kernel *k, const Tile *tile)
{
    read_reply_as(e, k, tile, true);
}

/* The loads set the pace. A cluster that asked any sooner would take tiles from idle ones. */
void read_reply_and_want_more(Emit *e, const Kernel *k, const Tile *tile)
{
    read_reply(e, k, tile);
    WHEN(e, eq(k->rank, 0))
        arrive(e, reserved(k, k->g->sm100.wanted));
}

static void request_tile(Emit *e, const Kernel *k, QueueSlot slot)
{
    int ctas = cluster_size(k->g);
    expect_bytes(e, slot.full, V(REPLY_BYTES));
    for (int rank = 1; rank < ctas; rank++)
        op(e, "mbarrier.arrive.expect_tx.shared::cluster.b64 _, [$], $;",
           in_cta(e, slot.full, V(rank)), REPLY_BYTES);
    op(e,
       "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes$.b128"
       " [$], [$];",
       ctas > 1 ? ".multicast::cluster::all" : "", reply_address(k, slot), slot.full);
}

void scheduler(Emit *e, const Kernel *k)
{
    const Sm100 *plan = &k->g->sm100;
    section(e, "Scheduler: as the cluster starts on a tile, one thread asks for the next");
    pdl_wait(e, k->pdl); /* until then, SMs that would take these tiles may still be busy */
    IF(e, eq(k->rank, 0))
        IF(e, elected(e))
            FOR_TURNS(e, tile, k) {
                await(e, reserved(k, plan->wanted), bxor(rem(tile.turn, 2), 1));
                QueueSlot slot = queue_slot(e, k, &plan->replies, tile.turn);
                await_empty(e, slot);
                request_tile(e, k, slot);
            }
    sync_warp(e);
}
