#include "emit/rowwise/worker.h"
#include "src/plan/spec/gemm.h"

Worker worker_open(Emit *e, const Entry *entry, PdlLevel pdl)
{
    section(e, "Where this thread stands");
    pdl_release(e, pdl, PDL_AT_BEGINNING);
    Worker w = {.entry = entry, .pdl = pdl, .threads = entry->launch->threads};
    w.thread = ptx_let(e, "thread", special(e, "%tid.x"));
    w.warp = ptx_let(e, "warp", w.threads > WARP ? quot(w.thread, WARP) : V(0));
    w.lane = ptx_let(e, "lane", rem(w.thread, WARP));
    w.slots = special(e, "dynamic_shared");
    return w;
}

Worker worker_team(Emit *e, const Worker *w, int teams)
{
    Worker team = *w;
    if (teams == 1)
        return team;
    team.threads /= teams;
    team.thread = ptx_let(e, "in_team", rem(w->thread, team.threads));
    team.warp = quot(team.thread, WARP);
    team.slots = mad(sub(w->warp, team.warp), WARP_SLOT_BYTES, w->slots);
    return team;
}

void reduce_lanes(Emit *e, Operator combine, Val v, int lanes)
{
    for (int distance = lanes / 2; distance; distance /= 2) {
        Val other = expr(e, v.type, "shfl.sync.bfly.b32 $, $, $, 31, 0xFFFFFFFF;", v, distance);
        set(e, v, val_binary(combine, v, other));
    }
}

void reduce_cta(Emit *e, const Worker *w, Operator combine, Val v, int word)
{
    reduce_lanes(e, combine, v, MIN(w->threads, WARP));
    if (w->threads <= WARP)
        return;
    LET(e, totals, add(w->slots, 4 * word));
    WHEN(e, eq(w->lane, 0))
        op(e, "st.shared.b32 [$], $;", mad(w->warp, WARP_SLOT_BYTES, totals), v);
    sync_cta(e);
    for (int warp = 0; warp < w->threads / WARP; warp++) {
        Val part = expr(e, v.type, "ld.shared.b32 $, [$];", add(totals, warp * WARP_SLOT_BYTES));
        set(e, v, warp ? val_binary(combine, v, part) : part);
    }
}

void free_slots(Emit *e, const Worker *w)
{
    if (w->threads > WARP)
        sync_cta(e);
}
