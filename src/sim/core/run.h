/* What the scheduler, in machine.c, needs from the rest of the core. */
#pragma once

#include "src/sim/core/core.h"

/* cluster.c */
void cluster_start(Cluster *cluster, uint64_t number);
void cluster_retire(Cluster *cluster);
void cluster_exit_warp(const Step *step);
Dim3 machine_cluster_id(const Machine *machine, uint64_t number);

/* order.c */
void cluster_complete_task(Cluster *cluster, uint32_t index);

/* warp.c: runs at most `budget` instructions, and returns whether it tried any. */
bool warp_run(Warp *warp, uint32_t budget, bool wake_pollers);

/* report.c */
_Noreturn void machine_report_deadlock(Machine *machine);

/* The point with this number in a box, where x varies fastest. */
static inline Dim3 dim3_point(Dim3 size, uint64_t number)
{
    return (Dim3){(uint32_t)(number % size.x), (uint32_t)(number / size.x % size.y),
                  (uint32_t)(number / size.x / size.y)};
}
