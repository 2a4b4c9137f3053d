/*
 * Vector clocks. An agent is whatever does things in order: a warp, an mbarrier's phases, a queue
 * of asynchronous work. Agents are numbered within their cluster, and their time starts at 1.
 */
#pragma once

#include "src/sim/heap.h"

typedef uint32_t Agent;

enum { PREVIOUS_GRID = 0 }; /* the agent that griddepcontrol.wait waits for */

typedef struct {
    uint32_t cluster;
    Agent agent;
    uint32_t time;
} Stamp;

/* The ways to know of an agent's past. */
typedef enum {
    KNOWN_DONE,           /* it is over: enough for reads and for asynchronous writes */
    KNOWN_VISIBLE,        /* its ordinary writes were released and acquired widely enough */
    KNOWN_VISIBLE_SHARED, /* or at least those to its own CTA's shared memory */
    KNOWN_ASYNC_SHARED,   /* and then passed a proxy fence for its own CTA's shared memory */
    KNOWN_ASYNC_REMOTE,   /* or for that of another CTA */
    KNOWN_ASYNC_GLOBAL,   /* or for global memory */
    KNOWN_COUNT,
} Known;

typedef struct {
    uint32_t time[KNOWN_COUNT];
} Times;

typedef struct {
    Heap *heap;    /* for `agents` */
    Heap *lasting; /* for `abroad`, which clocks share and which outlives their cluster */
    uint32_t cluster;
    uint32_t count, capacity;
    Times *agents;
    const struct Abroad *abroad; /* what is known of other clusters */
} Clock;

bool clock_knows(const Clock *clock, Stamp stamp, Known how);

/* Learns that an agent of the clock's own cluster has reached this time: done and visible. */
void clock_learn(Clock *clock, Agent agent, uint32_t time);

void clock_join(Clock *clock, const Clock *other);

/* The same, but makes no ordinary write visible: what a relaxed or too narrow signal conveys. */
void clock_join_weakly(Clock *clock, const Clock *other);

/* The same, but makes visible only what agents wrote to their own CTA's shared memory. */
void clock_join_shared(Clock *clock, const Clock *other);

/* Forgets what the other clock, of the same cluster, does not know. */
void clock_meet(Clock *clock, const Clock *other);

/* A proxy fence: the writes that are visible become known in this further way. */
void clock_fence(Clock *clock, Known how);
void clock_fence_agent(Clock *clock, Agent agent, Known how);

/* Forgets the writes that an agent of its own cluster made at this time or later. */
void clock_hide_writes(Clock *clock, Agent agent, uint32_t time);

/* Forgets everything and frees the clock's memory. It can be used again. */
void clock_clear(Clock *clock);
