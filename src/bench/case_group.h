/* A case group: the cases of one problem and the peer's algorithms, timed in turns on the same
 * data. */
#pragma once

#include "src/bench/assembly.h"
#include "src/bench/peer.h"
#include "src/bench/race.h"
#include "src/bench/verify.h"

/* Who is to blame if the process ends now: a case by its index, or one of these. */
enum { SUSPECT_NOBODY = -1, SUSPECT_PEER = -2, SUSPECT_GROUP = -3 };

/* How far the run has come. It is shared, so that a new process can carry on. */
typedef struct {
    int first, count; /* the cases of the group under way */
    int suspect;
} Progress;

/* What lasts from one group to the next. */
typedef struct {
    const Method *method;
    const Card *card;
    const Cases *cases;
    const Assembly *assembly;
    Run *run;
    Progress *progress;

    Gpu gpu;
    BenchInputs workload;
    Peer peer;
    Stopwatch stopwatch;
    DeviceBuffer links; /* for verify_chain */
} BenchState;

/*
 * Settles every pending result of the group under way. It fails only when the context is lost or
 * the group as a whole cannot run, and then progress->suspect stands.
 */
Status run_case_group(BenchState *state, Error *err);
