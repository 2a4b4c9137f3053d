/* What the small kernels share: CTAs that stride over items, and totals across their threads. */
#pragma once

#include "emit/ptx/entry.h"
#include "src/plan/spec/workers.h"

typedef struct {
    const Entry *entry;
    PdlLevel pdl;
    int threads;
    Val thread, warp, lane;
    Val slots; /* in shared memory, one for each warp */
} Worker;

/* It may let the next kernel launch at once: that one waits for us before it reads our results. */
Worker worker_open(Emit *e, const Entry *entry, PdlLevel pdl);

/* This thread's team, one of so many, as a worker of its own. All still meet at barriers. */
Worker worker_team(Emit *e, const Worker *w, int teams);

#define FOR_ITEMS(e, name, count) \
    FOR(e, name, special(e, "%ctaid.x"), count, special(e, "%nctaid.x"))

/* Leaves in the register `v` its total over each run of `lanes` lanes, a power of two. */
void reduce_lanes(Emit *e, Operator combine, Val v, int lanes);

/* The same over the CTA, through the `word`th word of the slots. */
void reduce_cta(Emit *e, const Worker *w, Operator combine, Val v, int word);

/* Between an item's last use of the slots and the next one's first. */
void free_slots(Emit *e, const Worker *w);
