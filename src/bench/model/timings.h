/*
 * Timings of tilings on an H100. A line of key=value words names a problem, and the indented lines
 * after it hold its tilings, each as NAME=microseconds. A name is Swapped or Unswapped, the tile, c
 * and the cluster, and then: ping-pong, deferred stores, elastic; for narrow weights k and the
 * depth, q for four consumers, teams, half an SM; and slices of K, / in a cluster or % through
 * workspace.
 */
#pragma once

#include "src/plan/sm90/cost.h"

typedef struct {
    Config config;
    Planning planning;
    Workload workload;
    int first, count; /* of its tilings */
} TimedProblem;

typedef struct {
    TimedProblem *problems;
    Tiling *tilings; /* whose `microseconds` were measured */
    int problem_count, tiling_count;
} Timings;

Status timings_read(Timings *timings, const char *path, Error *err);
void timings_free(Timings *timings);

/* From a line of words. It points into itself, and so must stay where it is. */
Status timed_problem_open(TimedProblem *problem, char *words, Error *err);

/*
 * Such as S128x160c21p or U64x88c11/7: swapped or unswapped, the tile, the cluster, then p for
 * ping-pong, d for deferred stores and e for elastic, and the slices after / or, in workspace, %.
 */
typedef struct {
    char text[32];
} TilingName;
TilingName tiling_name(const Tiling *t);
