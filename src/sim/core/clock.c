#include "src/sim/core/clock.h"

#include <string.h>

/* What is known of one other cluster. Once made it never changes, so clocks can share it. */
typedef struct {
    uint32_t cluster, count;
    const Times *agents;
} Foreign;

typedef struct Abroad {
    uint32_t count;
    Foreign clusters[]; /* in rising order */
} Abroad;

/* A mask of the ways of knowing that a join conveys. */
#define ALL UINT32_MAX
static const Times everything = {{ALL, ALL, ALL, ALL, ALL, ALL}};
static const Times only_visible = {{0, ALL, ALL, 0, 0, 0}};
static const Times but_visible = {{ALL, 0, 0, ALL, ALL, ALL}};
static const Times visible_if_shared = {{ALL, 0, ALL, ALL, ALL, ALL}};

/* The index of the first cluster that is not below this one. */
static uint32_t search(const Abroad *abroad, uint32_t cluster)
{
    uint32_t low = 0;
    for (uint32_t high = abroad ? abroad->count : 0; low < high;) {
        uint32_t middle = (low + high) / 2;
        if (abroad->clusters[middle].cluster < cluster)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Foreign known_of(const Clock *clock, uint32_t cluster)
{
    if (cluster == clock->cluster)
        return (Foreign){cluster, clock->count, clock->agents};
    const Abroad *abroad = clock->abroad;
    uint32_t index = search(abroad, cluster);
    if (abroad && index < abroad->count && abroad->clusters[index].cluster == cluster)
        return abroad->clusters[index];
    return (Foreign){cluster, 0, NULL};
}

bool clock_knows(const Clock *clock, Stamp stamp, Known how)
{
    Foreign known = known_of(clock, stamp.cluster);
    return stamp.agent < known.count && known.agents[stamp.agent].time[how] >= stamp.time;
}

static void extend(Clock *clock, uint32_t count)
{
    if (count <= clock->count)
        return;
    if (count > clock->capacity) {
        clock->agents = heap_resize(clock->heap, clock->agents, (count + 8) * sizeof(Times));
        clock->capacity = count + 8;
    }
    memset(clock->agents + clock->count, 0, (count - clock->count) * sizeof(Times));
    clock->count = count;
}

static uint32_t later(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

void clock_learn(Clock *clock, Agent agent, uint32_t time)
{
    extend(clock, agent + 1);
    uint32_t *known = clock->agents[agent].time;
    for (Known how = KNOWN_DONE; how <= KNOWN_VISIBLE_SHARED; how++)
        known[how] = later(known[how], time);
}

static void raise_times(Times *restrict into, Foreign from, Times mask)
{
    for (uint32_t agent = 0; agent < from.count; agent++)
        for (int how = 0; how < KNOWN_COUNT; how++)
            into[agent].time[how] =
                later(into[agent].time[how], from.agents[agent].time[how] & mask.time[how]);
}

static bool is_news(Foreign known, Foreign told, Times mask)
{
    if (known.agents == told.agents)
        return false;
    for (uint32_t agent = 0; agent < told.count; agent++)
        for (int how = 0; how < KNOWN_COUNT; how++)
            if ((told.agents[agent].time[how] & mask.time[how]) >
                (agent < known.count ? known.agents[agent].time[how] : 0))
                return true;
    return false;
}

static Foreign merged(Heap *heap, Foreign known, Foreign told, Times mask)
{
    uint32_t count = later(known.count, told.count);
    Times *agents = heap_alloc(heap, count * sizeof *agents);
    raise_times(agents, known, everything);
    raise_times(agents, told, mask);
    return (Foreign){told.cluster, count, agents};
}

/* One join's state. It copies the shared list of clusters when it first has to change it. */
typedef struct {
    Clock *clock;
    Times mask;
    uint32_t room; /* for the clusters that it may add */
    Abroad *copy;
} Join;

static void record(Join *join, Foreign foreign)
{
    if (!join->copy) {
        const Abroad *old = join->clock->abroad;
        size_t bytes = sizeof *old + (old ? old->count : 0) * sizeof foreign;
        join->copy = heap_alloc(join->clock->lasting, bytes + join->room * sizeof foreign);
        if (old)
            memcpy(join->copy, old, bytes);
        join->clock->abroad = join->copy;
    }
    Foreign *at = join->copy->clusters + search(join->copy, foreign.cluster);
    Foreign *end = join->copy->clusters + join->copy->count;
    if (at == end || at->cluster != foreign.cluster) {
        memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
        join->copy->count++;
    }
    *at = foreign;
}

static void join_cluster(Join *join, Foreign told, bool may_share)
{
    Clock *clock = join->clock;
    if (told.cluster == clock->cluster) {
        extend(clock, told.count);
        raise_times(clock->agents, told, join->mask);
        return;
    }
    Foreign known = known_of(clock, told.cluster);
    if (!is_news(known, told, join->mask))
        return;
    bool whole = join->mask.time[KNOWN_VISIBLE] || !is_news((Foreign){0}, told, only_visible);
    may_share = may_share && whole && !is_news(told, known, everything);
    record(join, may_share ? told : merged(clock->lasting, known, told, join->mask));
}

static void join_masked(Clock *clock, const Clock *other, Times mask)
{
    const Abroad *abroad = other->abroad;
    bool same = abroad == clock->abroad && other->cluster == clock->cluster;
    uint32_t count = abroad && !same ? abroad->count : 0;
    Join join = {clock, mask, count + 1, NULL};
    join_cluster(&join, known_of(other, other->cluster), false);
    for (uint32_t i = 0; i < count; i++)
        join_cluster(&join, abroad->clusters[i], true);
}

void clock_join(Clock *clock, const Clock *other)
{
    if (!clock->abroad && clock->cluster == other->cluster)
        clock->abroad = other->abroad;
    join_masked(clock, other, everything);
}

void clock_join_weakly(Clock *clock, const Clock *other)
{
    join_masked(clock, other, but_visible);
}

void clock_join_shared(Clock *clock, const Clock *other)
{
    join_masked(clock, other, visible_if_shared);
}

void clock_meet(Clock *clock, const Clock *other)
{
    if (clock->count > other->count)
        clock->count = other->count;
    for (uint32_t agent = 0; agent < clock->count; agent++)
        for (int how = 0; how < KNOWN_COUNT; how++)
            if (clock->agents[agent].time[how] > other->agents[agent].time[how])
                clock->agents[agent].time[how] = other->agents[agent].time[how];
    if (clock->abroad != other->abroad)
        clock->abroad = NULL;
}

static bool is_fenced(Foreign foreign, Known how)
{
    for (uint32_t agent = 0; agent < foreign.count; agent++)
        if (foreign.agents[agent].time[how] < foreign.agents[agent].time[KNOWN_VISIBLE])
            return false;
    return true;
}

static void fence_times(Times *agents, uint32_t count, Known how)
{
    Known visible = how == KNOWN_ASYNC_SHARED ? KNOWN_VISIBLE_SHARED : KNOWN_VISIBLE;
    for (uint32_t agent = 0; agent < count; agent++)
        agents[agent].time[how] = later(agents[agent].time[how], agents[agent].time[visible]);
}

void clock_fence_agent(Clock *clock, Agent agent, Known how)
{
    if (agent < clock->count)
        fence_times(&clock->agents[agent], 1, how);
}

void clock_fence(Clock *clock, Known how)
{
    fence_times(clock->agents, clock->count, how);
    Join join = {.clock = clock};
    const Abroad *abroad = how == KNOWN_ASYNC_GLOBAL ? clock->abroad : NULL;
    for (uint32_t i = 0; abroad && i < abroad->count; i++) {
        Foreign old = abroad->clusters[i];
        if (is_fenced(old, how))
            continue;
        Times *agents = heap_alloc(clock->lasting, old.count * sizeof *agents);
        fence_times(memcpy(agents, old.agents, old.count * sizeof *agents), old.count, how);
        record(&join, (Foreign){old.cluster, old.count, agents});
    }
}

void clock_hide_writes(Clock *clock, Agent agent, uint32_t time)
{
    for (int how = KNOWN_VISIBLE; agent < clock->count && how < KNOWN_COUNT; how++)
        if (clock->agents[agent].time[how] >= time)
            clock->agents[agent].time[how] = time - 1;
}

void clock_clear(Clock *clock)
{
    heap_free(clock->agents);
    *clock = (Clock){.heap = clock->heap, .lasting = clock->lasting, .cluster = clock->cluster};
}
