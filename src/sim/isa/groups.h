/* Async-groups: how a thread waits for its own cp.async or bulk copies. */
#pragma once

#include "src/sim/isa/families.h"

enum { GROUP_MEMORY = 64 }; /* wait_group may leave fewer than this many groups pending */

/* The last task of each of the latest groups, by its number in the queue. */
typedef struct {
    uint32_t latest, commits;
    uint32_t ends[GROUP_MEMORY];
} Groups;

static inline void groups_commit(Groups *groups)
{
    groups->ends[groups->commits++ % GROUP_MEMORY] = groups->latest;
}

/* The task that must be complete if only so many groups may be pending; 0 for none. */
static inline uint32_t groups_awaited(const Groups *groups, uint64_t pending)
{
    return groups->commits > pending ? groups->ends[(groups->commits - 1 - pending) % GROUP_MEMORY]
                                     : 0;
}

void groups_decode_wait(Decoder *decoder); /* checks the operand of a wait_group */

/* A warp's copies of one kind. An agent's time is the number of a task. */
typedef struct CopyGroups {
    TaskQueue queue;
    Agent reader, writer;
    Groups lanes[WARP_SIZE];
} CopyGroups;

/* Submits a task as part of the open group of each of its lanes. */
const CopyGroups *groups_submit(const Step *step, bool bulk, Task *task);
