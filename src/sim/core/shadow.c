#include "src/sim/core/core.h"

#include <inttypes.h>

/* A cell is a history's number and the lane that made its newest access. History 0 is empty. */
enum { LANE_BITS = 5, MAX_HISTORIES = 1 << (32 - LANE_BITS), PRUNE_DEPTH = 16 };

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

/* Why the earlier event is not ordered before the access, or NULL if it is. */
static const char *disorder(const Touch *touch, const Event *earlier)
{
    const Access *access = touch->access;
    bool lenient = access->machine->lenient;
    if (!clock_knows(access->clock, earlier->stamp, KNOWN_DONE)) {
        bool repeats = access->same_value && access_writes(earlier->kind);
        return lenient && repeats ? NULL : "no wait or barrier orders them";
    }
    if (earlier->kind != ACCESS_WRITE || earlier->signaled)
        return NULL;
    if (access->event.async && !(lenient && access->event.kind == ACCESS_WRITE))
        return clock_knows(access->clock, earlier->stamp, touch->medium->fenced)
                   ? NULL
                   : "no fence.proxy.async lies between them";
    return clock_knows(access->clock, earlier->stamp, KNOWN_VISIBLE)
               ? NULL
               : "no release and acquire of a wide enough scope publish it";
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

bool shadow_is_written(const Machine *machine, Cell cell)
{
    uint32_t id = cell >> LANE_BITS;
    return id && (machine->shadow.histories[id].last_write ||
                  machine->shadow.histories[id].kinds >> ACCESS_STRONG_WRITE & 1);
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
    release(shadow, memo->before, 1);
    release(shadow, memo->after, 1);
    *memo = (struct Memo){.after = 0};
}

/* Checks the access against a history that it has not lately met, and works out the next one. */
static void fill_memo(const Touch *touch, struct Memo *memo, uint32_t before)
{
    Access *access = touch->access;
    Machine *machine = access->machine;
    if (access->needs_value && !shadow_is_written(machine, before << LANE_BITS))
        machine_fail(machine, &access->event.origin, FAULT_UNINITIALIZED,
                     "nothing has written %s at 0x%" PRIx64, touch->medium->name, touch->address);
    if (before)
        check_history(touch, before);

    uint32_t after = access->written;
    if (access->event.kind != ACCESS_WRITE) {
        after = prepend(machine, access->event, pruned(machine, before, &access->event));
    } else if (!after) {
        after = access->written = prepend(machine, access->event, 0);
        retain(touch->shadow, after, 1);
    }
    retain(touch->shadow, before, 1);
    retain(touch->shadow, after, 1);
    forget_memo(touch->shadow, memo);
    *memo = (struct Memo){before, after, is_by_own_warp(access, before)};
}

/* How many cells from the first on are alike. Most runs are whole multiples of 16. */
static size_t run_length(const Cell *cells, size_t count)
{
    size_t length = 0;
    for (; length + 16 <= count; length += 16) {
        Cell differences = 0;
        for (int i = 0; i < 16; i++)
            differences |= cells[length + i] ^ cells[0];
        if (differences)
            break;
    }
    while (length < count && cells[length] == cells[0])
        length++;
    return length;
}

static void fill(Cell *cells, size_t count, Cell cell)
{
    size_t done = 0;
    for (; done + 16 <= count; done += 16)
        for (int i = 0; i < 16; i++)
            cells[done + i] = cell;
    for (; done < count; done++)
        cells[done] = cell;
}

void shadow_touch(Access *access, Cell *cells, size_t count, const Medium *medium, uint64_t address)
{
    Touch touch = {access, &access->machine->shadow, medium, address};
    for (size_t done = 0, length = 0; done < count; done += length, touch.address += length) {
        uint32_t before = cells[done] >> LANE_BITS;
        struct Memo *memo = &access->memo[before % MEMO_SIZE];
        if (!memo->after || memo->before != before)
            fill_memo(&touch, memo, before);
        if (memo->by_own_warp && cells[done] % WARP_SIZE != access->lane && !access->same_value)
            report_race(&touch, &touch.shadow->histories[before].event,
                        "they are different lanes, and no bar.warp.sync lies between them");
        length = run_length(cells + done, count - done);
        fill(cells + done, length, memo->after << LANE_BITS | access->lane);
        retain(touch.shadow, memo->after, length);
        release(touch.shadow, before, length);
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
    for (size_t done = 0, length = 0; done < count; done += length) {
        length = run_length(cells + done, count - done);
        if (cells[done]) {
            release(&machine->shadow, cells[done] >> LANE_BITS, length);
            fill(cells + done, length, 0);
        }
    }
}
