/* A heat: the cases of one problem and the peer's algorithms, timed in turns on the same data. */
#pragma once

#include "src/bench/assembly.h"
#include "src/bench/peer.h"
#include "src/bench/race.h"
#include "src/bench/verify.h"

/* Who is to blame if the process ends now: a case by its index, or one of these. */
enum { SUSPECT_NOBODY = -1, SUSPECT_PEER = -2, SUSPECT_HEAT = -3 };

/* How far the run has come. It is shared, so that a new process can carry on. */
typedef struct {
    int first, count; /* the cases of the heat under way */
    int suspect;
} Progress;

/* What lasts from heat to heat. */
typedef struct {
    const Method *method;
    const Card *card;
    const Cases *cases;
    const Assembly *assembly;
    Run *run;
    Progress *progress;

    Gpu gpu;
    Workload workload;
    Peer peer;
    Stopwatch stopwatch;
    Buffer links; /* for verify_chain */
} Track;

/*
 * Settles every pending result of the heat under way. It fails only when the context is lost or
 * the heat as a whole cannot run, and then progress->suspect stands.
 */
Status heat_run(Track *track, Error *err);
