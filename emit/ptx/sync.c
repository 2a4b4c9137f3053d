#include "emit/ptx/sync.h"

Val from_lane(Emit *e, Val v, Val lane)
{
    return expr(e, S32, "shfl.sync.idx.b32 $, $, $, 31, 0xFFFFFFFF;", v, lane);
}

Val uniform(Emit *e, Val v)
{
    return from_lane(e, v, V(0));
}

Val ballot(Emit *e, Val predicate)
{
    return expr(e, S32, "vote.sync.ballot.b32 $, $, 0xFFFFFFFF;", predicate);
}

Val count_bits(Emit *e, Val bits)
{
    return expr(e, S32, "popc.b32 $, $;", bits);
}

Val elected(Emit *e)
{
    return expr(e, PRED, "elect.sync _|$, 0xFFFFFFFF;");
}

Val in_cta(Emit *e, Val address, Val rank)
{
    return expr(e, S32, "mapa.shared::cluster.u32 $, $, $;", address, rank);
}

static void spin(Emit *e, const char *ordering, Val barrier, Val parity)
{
    UNTIL(e, ready)
        op(e, "mbarrier.try_wait.parity$.shared.b64 $, [$], $;", ordering, ready, barrier, parity);
}

void await(Emit *e, Val barrier, Val parity)
{
    spin(e, "", barrier, parity);
}

void await_peers(Emit *e, Val barrier, Val parity)
{
    spin(e, ".acquire.cluster", barrier, parity);
}

void arrive(Emit *e, Val barrier)
{
    op(e, "mbarrier.arrive.shared.b64 _, [$];", barrier);
}

void arrive_at(Emit *e, Val barrier, Val rank)
{
    op(e, "mbarrier.arrive.shared::cluster.b64 _, [$];", in_cta(e, barrier, rank));
}

void expect_bytes(Emit *e, Val barrier, Val bytes)
{
    op(e, "mbarrier.arrive.expect_tx.shared.b64 _, [$], $;", barrier, bytes);
}

void relay_to(Emit *e, Val barrier, Val rank)
{
    op(e, "fence.release.sync_restrict::shared::cta.cluster;");
    op(e, "mbarrier.arrive.relaxed.cluster.shared::cluster.b64 _, [$];", in_cta(e, barrier, rank));
}

void await_relay(Emit *e, Val barrier, Val parity)
{
    spin(e, ".relaxed.cluster", barrier, parity);
    op(e, "fence.acquire.sync_restrict::shared::cluster.cluster;");
}

void sync_warp(Emit *e)
{
    op(e, "bar.warp.sync 0xFFFFFFFF;");
}

void sync_cta(Emit *e)
{
    op(e, "bar.sync 0;");
}

void pdl_wait(Emit *e, PdlLevel level)
{
    if (level == PDL_AT_END || level == PDL_AT_BEGINNING)
        op(e, "griddepcontrol.wait;");
}

void pdl_release(Emit *e, PdlLevel level, PdlLevel moment)
{
    if (level == moment || (level == PDL_NO_WAIT_AT_END && moment == PDL_AT_END))
        op(e, "griddepcontrol.launch_dependents;");
}
