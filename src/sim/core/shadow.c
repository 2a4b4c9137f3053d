#include "src/sim/core/core.h"

#include <inttypes.h>

/*
 * A cell is a history's number and the lane that made its newest access; history 0 is empty. The
 * cell of a chunk whose bytes differ is instead SPLIT plus the number of its Split.
 */
enum { LANE_BITS = 5, MAX_HISTORIES = 1 << (31 - LANE_BITS), PRUNE_DEPTH = 16 };

#define SPLIT (UINT32_C(1) << 31)

/* A memo holds its histories this many times over, so it can put off counting their cells. */
#define MEMO_USERS (UINT64_C(1) << 40)

typedef struct Split {
    Cell bytes[SHADOW_CHUNK]; /* in a free one, the first is the next free one's cell */
} Split;

/* A list of events, newest first, that never changes. Only the oldest can be an ordinary write. */
typedef struct History {
    Event event;
    uint32_t older;      /* the rest of the list; in a free history, the next free one */
    uint32_t last_write; /* the ordinary write at its end, or 0 */
    uint32_t kinds;      /* a bit for each other kind in it */
    uint64_t users;      /* cells, newer histories and memos */
} History;

/* One range that is being touched, at the cell that has been reached. */
typedef struct {
    Access *access;
    Shadow *shadow;
    const Medium *medium;
    uint64_t address;
} Touch;

static void retain(Shadow *shadow, uint32_t id, uint64_t count)
{
    if (id)
        shadow->histories[id].users += count;
}

static void release(Shadow *shadow, uint32_t id, uint64_t count)
{
    while (id && (shadow->histories[id].users -= count) == 0) {
        uint32_t older = shadow->histories[id].older;
        shadow->histories[id].older = shadow->free;
        shadow->free = id;
        id = older;
        count = 1;
    }
}

static uint32_t prepend(Machine *machine, Event event, uint32_t older)
{
    Shadow *shadow = &machine->shadow;
    if (!shadow->count)
        APPEND(&machine->heap, shadow->histories, shadow->count, (History){.older = 0});
    if (!shadow->free) {
        if (shadow->count == MAX_HISTORIES)
            machine_fail(machine, &event.origin, FAULT_NO_MEMORY, "too many accesses to track");
        shadow->free = shadow->count;
        APPEND(&machine->heap, shadow->histories, shadow->count, (History){.older = 0});
    }
    uint32_t id = shadow->free;
    History *history = &shadow->histories[id];
    const History *rest = &shadow->histories[older];
    shadow->free = history->older;
    if (event.kind == ACCESS_WRITE)
        *history = (History){event, older, id, 0, 0};
    else
        *history = (History){event, older, rest->last_write, rest->kinds | 1U << event.kind, 0};
    retain(shadow, older, 1);
    return id;
}

static bool same_agent(Stamp a, Stamp b)
{
    return a.cluster == b.cluster && a.agent == b.agent;
}

/* The history without the agent's earlier event of the same kind, which the new one stands for. */
static uint32_t pruned(Machine *machine, uint32_t id, const Event *event)
{
    uint32_t newer[PRUNE_DEPTH];
    uint32_t at = id;
    for (int depth = 0; at && depth < PRUNE_DEPTH; depth++) {
        const History *history = &machine->shadow.histories[at];
        if (history->event.kind == event->kind && same_agent(history->event.stamp, event->stamp) &&
            history->event.stamp.time <= event->stamp.time) {
            at = history->older;
            while (depth-- > 0)
                at = prepend(machine, machine->shadow.histories[newer[depth]].event, at);
            return at;
        }
        newer[depth] = at;
        at = history->older;
    }
    return id;
}

static _Noreturn void report_race(const Touch *touch, const Event *earlier, const char *cause)
{
    Machine *machine = touch->access->machine;
    const Event *event = &touch->access->event;
    Report *report = machine_begin_report(machine, &event->origin, FAULT_RACE);
    report_add(report,
               "data race on %s at 0x%" PRIx64 ": this %s conflicts with the %s at line %d: ",
               touch->medium->name, touch->address, access_writes(event->kind) ? "write" : "read",
               access_writes(earlier->kind) ? "write" : "read", earlier->origin.instr->line);
    machine_add_origin(machine, &earlier->origin);
    report_add(report, "; %s", cause);
    report_throw(&machine->escape);
}

/* A load from shared memory can still be under way when a later TMA copy overwrites its bytes. */
static bool lacks_proxy_fence(const Touch *touch, const Event *earlier)
{
    const Access *access = touch->access;
    bool shared = touch->medium->shared;
    if (!access->event.async || (!shared && !access_writes(earlier->kind)) ||
        (access->machine->lenient && access_writes(access->event.kind)))
        return false;
    Known in_shared = earlier->remote ? KNOWN_ASYNC_REMOTE : KNOWN_ASYNC_SHARED;
    return !clock_knows(access->clock, earlier->stamp, shared ? in_shared : KNOWN_ASYNC_GLOBAL);
}

/* Why the earlier event is not ordered before the access, or NULL if it is. */
static const char *disorder(const Touch *touch, const Event *earlier)
{
    const Access *access = touch->access;
    if (!clock_knows(access->clock, earlier->stamp, KNOWN_DONE)) {
        bool repeats = access->same_value && access_writes(earlier->kind);
        return access->machine->lenient && repeats ? NULL : "no wait or barrier orders them";
    }
    if (earlier->signaled)
        return NULL;
    if (lacks_proxy_fence(touch, earlier))
        return "no fence.proxy.async lies between them, or no bar.warp.sync after it";
    bool overwrites = access->event.async && access->event.kind == ACCESS_WRITE;
    bool at_home = touch->medium->shared && !earlier->remote;
    if (earlier->kind == ACCESS_WRITE && !overwrites &&
        !clock_knows(access->clock, earlier->stamp, at_home ? KNOWN_VISIBLE_SHARED : KNOWN_VISIBLE))
        return "no release and acquire of a wide enough scope publish it, "
               "or other lanes released it without a bar.warp.sync";
    return NULL;
}

static void check_order(const Touch *touch, const Event *earlier)
{
    const char *cause = disorder(touch, earlier);
    if (cause)
        report_race(touch, earlier, cause);
}

static void check_history(const Touch *touch, uint32_t id)
{
    static const uint32_t conflicts[] = {
        [ACCESS_READ] = 1U << ACCESS_STRONG_WRITE,
        [ACCESS_WRITE] = 1U << ACCESS_READ | 1U << ACCESS_STRONG_READ | 1U << ACCESS_STRONG_WRITE,
        [ACCESS_STRONG_READ] = 0,
        [ACCESS_STRONG_WRITE] = 1U << ACCESS_READ,
    };
    const Access *access = touch->access;
    const History *histories = touch->shadow->histories;
    uint32_t wanted = conflicts[access->event.kind];
    if (histories[id].last_write) {
        const Event *write = &histories[histories[id].last_write].event;
        if (write->reserves && !access->machine->lenient)
            machine_fail(access->machine, &access->event.origin, FAULT_BARRIER,
                         "%s at 0x%" PRIx64 " holds the mbarrier that line %d made; "
                         "mbarrier.inval must come first",
                         touch->medium->name, touch->address, write->origin.instr->line);
        check_order(touch, write);
    }
    for (; histories[id].kinds & wanted; id = histories[id].older)
        if (wanted >> histories[id].event.kind & 1)
            check_order(touch, &histories[id].event);
}

static bool has_write(const Machine *machine, uint32_t id)
{
    return id && (machine->shadow.histories[id].last_write ||
                  machine->shadow.histories[id].kinds >> ACCESS_STRONG_WRITE & 1);
}

bool shadow_is_written(const Machine *machine, Cell cell)
{
    if (!(cell & SPLIT))
        return has_write(machine, cell >> LANE_BITS);
    for (int i = 0; i < SHADOW_CHUNK; i++)
        if (has_write(machine, machine->shadow.splits[cell - SPLIT].bytes[i] >> LANE_BITS))
            return true;
    return false;
}

/* Whether the history's newest event conflicts with the access if another lane made it. */
static bool is_by_own_warp(const Access *access, uint32_t id)
{
    if (!id || !access->lanes_met)
        return false;
    const Event *earlier = &access->machine->shadow.histories[id].event;
    const Event *event = &access->event;
    return same_agent(earlier->stamp, event->stamp) && earlier->stamp.time >= access->lanes_met &&
           (earlier->kind == ACCESS_WRITE || event->kind == ACCESS_WRITE);
}

static void forget_memo(Shadow *shadow, struct Memo *memo)
{
    if (!memo->after)
        return;
    retain(shadow, memo->after, memo->cells);
    release(shadow, memo->before, MEMO_USERS + memo->cells);
    release(shadow, memo->after, MEMO_USERS);
    memo->after = 0;
}

/* Checks the access against a history that it has not lately met, and works out the next one. */
static void fill_memo(const Touch *touch, struct Memo *memo, uint32_t before)
{
    Access *access = touch->access;
    Machine *machine = access->machine;
    if (access->needs_value && !has_write(machine, before))
        machine_fail(machine, &access->event.origin, FAULT_UNINITIALIZED,
                     "nothing has written %s at 0x%" PRIx64, touch->medium->name, touch->address);
    if (access->needs_constant && has_write(machine, before))
        machine_fail(machine, &access->event.origin, FAULT_RACE,
                     "it reads through a cache that misses this launch's write to %s at 0x%" PRIx64,
                     touch->medium->name, touch->address);
    if (before)
        check_history(touch, before);

    uint32_t after = access->written;
    if (access->event.kind != ACCESS_WRITE) {
        after = prepend(machine, access->event, pruned(machine, before, &access->event));
    } else if (!after) {
        after = access->written = prepend(machine, access->event, 0);
        retain(touch->shadow, after, 1);
    }
    retain(touch->shadow, before, MEMO_USERS);
    retain(touch->shadow, after, MEMO_USERS);
    forget_memo(touch->shadow, memo);
    *memo = (struct Memo){before, after, 0, is_by_own_warp(access, before)};
}

static inline void touch_cell(const Touch *touch, Cell *cell)
{
    Access *access = touch->access;
    uint32_t before = *cell >> LANE_BITS;
    struct Memo *memo = &access->memo[before % MEMO_SIZE];
    if (!memo->after || memo->before != before)
        fill_memo(touch, memo, before);
    if (memo->by_own_warp && *cell % WARP_SIZE != access->lane && !access->same_value)
        report_race(touch, &touch->shadow->histories[before].event,
                    "they are different lanes, and no bar.warp.sync lies between them");
    *cell = memo->after << LANE_BITS | access->lane;
    memo->cells++;
}

void shadow_touch(Access *access, Cell *cells, size_t count, const Medium *medium, uint64_t address)
{
    Touch touch = {access, &access->machine->shadow, medium, address};
    for (size_t i = 0; i < count; i++, touch.address++)
        touch_cell(&touch, &cells[i]);
}

/* The cells of a chunk's bytes. They move when another chunk is split. */
static Cell *split(Machine *machine, Cell *chunk)
{
    Shadow *shadow = &machine->shadow;
    if (*chunk & SPLIT)
        return shadow->splits[*chunk - SPLIT].bytes;
    if (!shadow->free_split) {
        APPEND(&machine->heap, shadow->splits, shadow->split_count, (Split){{0}});
        shadow->free_split = SPLIT + shadow->split_count - 1;
    }
    Cell whole = *chunk;
    *chunk = shadow->free_split;
    Cell *bytes = shadow->splits[*chunk - SPLIT].bytes;
    shadow->free_split = bytes[0];
    for (int i = 0; i < SHADOW_CHUNK; i++)
        bytes[i] = whole;
    retain(shadow, whole >> LANE_BITS, SHADOW_CHUNK - 1);
    return bytes;
}

static void rejoin_if_alike(Shadow *shadow, Cell *chunk)
{
    Cell *bytes = shadow->splits[*chunk - SPLIT].bytes;
    Cell whole = bytes[0];
    Cell differences = 0;
    for (int i = 0; i < SHADOW_CHUNK; i++)
        differences |= bytes[i] ^ whole;
    if (differences)
        return;
    release(shadow, whole >> LANE_BITS, SHADOW_CHUNK - 1);
    bytes[0] = shadow->free_split;
    shadow->free_split = *chunk;
    *chunk = whole;
}

/* How many bytes from an offset up to the end lie in the offset's chunk. */
static size_t within_chunk(size_t offset, size_t end)
{
    size_t room = SHADOW_CHUNK - offset % SHADOW_CHUNK;
    return end - offset < room ? end - offset : room;
}

void shadow_touch_bytes(Access *access, Cell *chunks, size_t offset, size_t bytes,
                        const Medium *medium, uint64_t address)
{
    Touch touch = {access, &access->machine->shadow, medium, address};
    for (size_t end = offset + bytes, count = 0; offset < end; offset += count) {
        Cell *chunk = &chunks[offset / SHADOW_CHUNK];
        count = within_chunk(offset, end);
        if (count == SHADOW_CHUNK && !(*chunk & SPLIT)) {
            touch_cell(&touch, chunk);
        } else {
            shadow_touch(access, split(access->machine, chunk) + offset % SHADOW_CHUNK, count,
                         medium, touch.address);
            rejoin_if_alike(touch.shadow, chunk);
        }
        touch.address += count;
    }
}

void shadow_finish(Access *access)
{
    Shadow *shadow = &access->machine->shadow;
    for (int i = 0; i < MEMO_SIZE; i++)
        forget_memo(shadow, &access->memo[i]);
    release(shadow, access->written, 1);
    access->written = 0;
}

void shadow_forget(Machine *machine, Cell *cells, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        release(&machine->shadow, cells[i] >> LANE_BITS, 1);
        cells[i] = 0;
    }
}

void shadow_forget_bytes(Machine *machine, Cell *chunks, size_t offset, size_t bytes)
{
    for (size_t end = offset + bytes, count = 0; offset < end; offset += count) {
        Cell *chunk = &chunks[offset / SHADOW_CHUNK];
        count = within_chunk(offset, end);
        if (count == SHADOW_CHUNK && !(*chunk & SPLIT)) {
            shadow_forget(machine, chunk, 1);
        } else {
            shadow_forget(machine, split(machine, chunk) + offset % SHADOW_CHUNK, count);
            rejoin_if_alike(&machine->shadow, chunk);
        }
    }
}
