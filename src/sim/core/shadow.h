/*
 * The race detector. Each unit of memory has a cell that names its history: the last write and the
 * accesses since. Units that were treated alike share one history, which is checked once for all
 * of them. Any memory can be shadowed: give it an array of zeroed cells.
 */
#pragma once

#include "src/sim/core/clock.h"
#include "src/sim/program.h"

typedef uint32_t Cell;

typedef enum {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_STRONG_READ, /* strong accesses do not race with each other */
    ACCESS_STRONG_WRITE,
} AccessKind;

static inline bool access_writes(AccessKind kind)
{
    return kind == ACCESS_WRITE || kind == ACCESS_STRONG_WRITE;
}

/* Who ran which instruction. */
typedef struct {
    const Instr *instr;
    uint32_t cta; /* x + X * (y + Y * z) */
    uint32_t warp;
    uint32_t lanes;
} Origin;

typedef struct {
    Origin origin;
    Stamp stamp; /* whoever knows this stamp comes after the access */
    AccessKind kind;
    bool async;    /* in the async proxy: follows ordinary accesses only past a proxy fence */
    bool signaled; /* a write that is visible as soon as it is known to be done */
    bool reserves; /* an mbarrier.init: nothing else may touch these bytes */
    bool remote;   /* in the shared memory of another CTA */
} Event;

enum { MEMO_SIZE = 8 };

/*
 * One instruction's accesses of one kind to one state space. Fill the first three fields and zero
 * the rest, touch any number of ranges, then call shadow_finish.
 */
typedef struct {
    struct Machine *machine;
    const Clock *clock; /* what comes before it */
    Event event;

    bool needs_value;    /* reading what nothing wrote is a fault */
    bool needs_constant; /* reading what this launch wrote is a fault */
    bool same_value;     /* the next write changes nothing */
    uint32_t lane;       /* the lane that makes the next access */
    uint32_t lanes_met;  /* the time from which the warp's other lanes are unordered; 0 to ignore */
    const struct Cta *host; /* where it was last counted as a visit */

    /* What the access lately made of which history, and its own if it is an ordinary write. */
    uint32_t written;
    struct Memo {
        uint32_t before, after;
        uint32_t cells; /* that it has changed from the one to the other */
        bool by_own_warp;
    } memo[MEMO_SIZE];
} Access;

/* A kind of memory. */
typedef struct {
    const char *name; /* for reports */
    bool shared;
} Medium;

/* Checks the access against the cells' histories, and adds it. `address` is for the report. */
void shadow_touch(Access *access, Cell *cells, size_t count, const Medium *medium,
                  uint64_t address);
void shadow_finish(Access *access);

/* Erases histories, as when the memory is freed. */
void shadow_forget(struct Machine *machine, Cell *cells, size_t count);

/* The same for memory that is addressed by the byte. It needs a cell only for each chunk. */
enum { SHADOW_CHUNK = 16 };

static inline Cell *shadow_new_chunks(Heap *heap, size_t bytes)
{
    return heap_alloc(heap, (bytes / SHADOW_CHUNK + 1) * sizeof(Cell));
}

void shadow_touch_bytes(Access *access, Cell *chunks, size_t offset, size_t bytes,
                        const Medium *medium, uint64_t address);
void shadow_forget_bytes(struct Machine *machine, Cell *chunks, size_t offset, size_t bytes);

bool shadow_is_written(const struct Machine *machine, Cell cell); /* in any part */

/* All the histories of a launch. */
typedef struct {
    struct History *histories;
    uint32_t count, free;
    struct Split *splits;
    uint32_t split_count;
    Cell free_split;
} Shadow;
