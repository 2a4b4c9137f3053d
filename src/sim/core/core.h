/* The running machine, as instructions see it. */
#pragma once

#include "src/sim/core/shadow.h"

typedef struct Machine Machine;
typedef struct Cluster Cluster;
typedef struct Cta Cta;
typedef struct Warp Warp;
typedef struct Task Task;

typedef uint32_t Lanes;
typedef uint64_t Row[WARP_SIZE]; /* a register: each lane's value, zero-extended */

/* What a register holds before its first write: a NaN as f32, bf16 or f16, and a wild address. */
enum { REGISTER_POISON = 0x7ff7fff7 };

#define ALL_LANES UINT32_MAX
#define FOR_LANES(lane, lanes) \
    for (Lanes rest = (lanes), lane; rest && (lane = first_lane(rest), true); rest &= rest - 1)

static inline uint32_t first_lane(Lanes lanes)
{
    return (uint32_t)__builtin_ctz(lanes);
}

static inline uint32_t last_lane(Lanes lanes)
{
    return WARP_SIZE - 1 - (uint32_t)__builtin_clz(lanes);
}

/* Something to wait for. Whoever changes it adds 1 to `changes`, which wakes the waiters. */
typedef struct Signal {
    uint64_t changes;
    /* Adds to a deadlock report what is still missing. May be NULL. */
    void (*describe)(const struct Signal *signal, Report *report);
} Signal;

/* Lanes of a warp that are at the same instruction. */
typedef struct {
    uint32_t pc;
    Lanes lanes;
    const Signal *signal; /* NULL unless it waits */
    uint64_t seen;
    const Instr *waits_at;
    bool polling;       /* it would go on if asked, but is probably in a loop */
    uint64_t last_poll; /* identifies the poll since which it has done nothing */
} Strand;

struct Warp {
    Cta *cta;
    uint32_t index; /* in the CTA */
    Lanes live;
    Strand strands[WARP_SIZE];
    uint32_t strand_count;
    Signal regrouped; /* lanes exited */
    Row *registers;
    uint8_t *local;
    uint32_t register_budget;
    uint32_t steps; /* instructions that it has run */

    Agent agent;
    uint32_t time;
    uint32_t lanes_met; /* the time since which its lanes have not synchronized */
    Lanes unshared;     /* those whose part of its latest store the other lanes do not know of */
    uint32_t store_time;
    Stamp last_wait; /* its successful mbarrier waits are counted by an agent of their own */
    Clock clock;
    Clock fenced[SCOPE_COUNT];   /* the clock at the last release fence of at least each scope */
    Clock observed[SCOPE_COUNT]; /* what an acquire fence of each scope would add */

    /* The families' own state; pointers are NULL until first use. */
    struct WarpBarriers *barriers;
    struct CopyGroups *copies, *bulk_copies;
    struct WarpMma *mma;
    struct TensorWarp *tensor;
};

struct Cta {
    Cluster *cluster;
    Dim3 id;
    uint32_t number; /* x + X * (y + Y * z) */
    uint32_t rank;   /* in the cluster */
    Warp *warps;
    uint32_t warp_count, live_warps;
    uint32_t held;   /* a bit for each warp that the scheduler lets fall behind */
    uint8_t *shared; /* indexed by address; valid from SHARED_BASE up to shared_end */
    Cell *cells;
    uint32_t shared_end;
    Event *visits; /* by agent: the last access from outside, which must precede the exit */
    uint32_t visit_count;
    bool waited, triggered_early; /* griddepcontrol.wait, and launch_dependents before it */
    uint32_t spare_registers;
    Signal registers_freed;

    struct Mbarrier **mbarriers;
    uint32_t mbarrier_count;
    struct NamedBarrier *barriers;
    struct TensorCta *tensor;
    void (*on_exit)(Cta *cta); /* called when its last thread has exited; may be NULL */
};

struct Cluster {
    Machine *machine;
    Heap heap; /* freed when its CTAs have exited and its tasks are complete */
    uint32_t number;
    uint32_t place; /* among the resident clusters */
    Dim3 id;
    Cta *ctas;
    uint32_t cta_count, live_ctas;
    uint32_t agent_count;
    Task **tasks; /* those that may complete next */
    uint32_t task_count;
    uint64_t round;
    struct ClusterBarrier *barrier;
    void (*on_warp_exit)(Cta *cta); /* may be NULL */
};

/* How a seed makes asynchronous work complete. */
typedef enum { PACE_RANDOM, PACE_LATE, PACE_EAGER, PACE_COUNT } Pace;

enum { FOOTPRINT_PAGE = 1 << 14 };

/* What the launch has done to an allocation. The pointers are NULL until it is first touched. */
typedef struct {
    Cell *chunks;
    bool *written_pages; /* so that a large, sparse allocation need not be searched */
} Footprint;

struct Machine {
    const Launch *launch;
    const Program *program;
    bool lenient;
    Escape escape;
    Heap heap;
    uint64_t random;
    Pace pace;
    Cluster *clusters; /* the resident ones; an empty place has no CTAs */
    uint32_t place_count, resident_count;
    uint64_t next_cluster, cluster_count;
    uint64_t idle_steps;   /* instructions since anything changed that another thread can see */
    bool holds_dependents; /* some CTA let them launch only after its own wait */
    Shadow shadow;
    Footprint *footprints; /* by allocation */
    const Allocation *last_allocation;
    Signal memory_changed; /* by a strong write */
    struct Flags *flags;
    float *tables[TYPE_COUNT]; /* the value of each code of a narrow type; NULL until needed */
    float *scratch;
};

/* One instruction, run by some lanes of a warp. */
struct Step {
    Machine *machine;
    Cluster *cluster;
    Cta *cta;
    Warp *warp;
    const Instr *instr;
    const Operand *operands;
    Lanes lanes; /* those whose guard holds: at least one */
    Strand *strand;
    bool stay; /* run it again */
};

/* Registers. */

static inline const uint64_t *warp_source(const Warp *warp, const Operand *operand)
{
    return operand->row ? operand->row : warp->registers[operand->slot];
}

static inline const uint64_t *step_source(const Step *step, const Operand *operand)
{
    return warp_source(step->warp, operand);
}

/* Write only step->lanes, and only values that fit the register. */
static inline uint64_t *step_target(const Step *step, const Operand *operand)
{
    return step->warp->registers[operand->slot];
}

/* Operand `index` in one lane. An address includes its offset, and a predicate its `!`. */
static inline uint64_t step_value(const Step *step, int index, uint32_t lane)
{
    const Operand *operand = &step->operands[index];
    uint64_t value = step_source(step, operand)[lane] ^ operand->negated;
    if (operand->kind == OPERAND_ADDRESS)
        return low_bits(value + operand->value, operand->bits);
    return value;
}

/* The same for an operand on which the lanes must agree. */
uint64_t step_uniform(const Step *step, int index);

/* Between a vector's items in one lane, and consecutive bytes. */
void step_pack(const Step *step, const Operand *vector, uint32_t lane, size_t item_bytes,
               uint8_t *to);
void step_unpack(const Step *step, const Operand *vector, uint32_t lane, size_t item_bytes,
                 bool is_signed, const uint8_t *from);

/* Control. */

/* Leaves the instruction undone, to be run again when the signal changes. */
void step_block(Step *step, const Signal *signal);

/* The instruction is done, but found nothing new. If that repeats, it is a spin loop. */
void step_poll(Step *step, const Signal *signal, uint64_t identity);

/* The instruction changed something that other threads can see. */
void step_progress(const Step *step);

void step_jump(Step *step, Lanes lanes, uint32_t target);
void step_exit(Step *step);

/* Faults. The report gets the line, the opcode and the threads before the message. */

Origin step_origin(const Step *step);
_Noreturn void step_fail(const Step *step, Fault fault, const char *format, ...) PRINTF(3);
_Noreturn void machine_fail(Machine *machine, const Origin *origin, Fault fault, const char *format,
                            ...) PRINTF(4);

/* For longer reports: begin, report_add, then report_throw(&machine->escape). */
Report *machine_begin_report(Machine *machine, const Origin *origin, Fault fault);
void machine_add_origin(Machine *machine, const Origin *origin);

/* Ordering. */

Agent cluster_new_agent(Cluster *cluster);
Clock cluster_new_clock(Cluster *cluster); /* knows nothing */

/* Gives `into` all that the warp knows. What the warp does next is not included. */
void warp_snapshot(Warp *warp, Clock *into);

/* The two halves of a signal between threads that are `needed` apart. */
void step_release(const Step *step, Clock *into, Ordering ordering, Scope needed);
void step_acquire(const Step *step, const Clock *from, Ordering ordering, Scope needed);

void warp_fence(Warp *warp, Ordering ordering);

/* What the warp does from now on is later than what it has done. */
void warp_tick(Warp *warp);

/* The warp's lanes have synchronized, and these have shown their latest store to the others. */
void warp_meet(Warp *warp, Lanes releasing);

/* An ordinary write, which other lanes cannot pass on until the warp has met. */
Access step_store(const Step *step);

/* An ordinary access by the step's lanes. */
Access step_access(const Step *step, AccessKind kind);

/* Asynchronous work. A task does all its reading and writing at once, when it completes. */

/* Tasks that complete in the order in which they were submitted. Zeroed, it is empty. */
typedef struct {
    Signal signal; /* `changes` counts the completed tasks */
    uint32_t submitted;
    Task *last;
} TaskQueue;

/* The first member of a family's own struct. */
struct Task {
    void (*complete)(Task *task);
    Cta *cta;
    Origin origin;
    Clock clock; /* the warp's, when it issued the instruction */
    TaskQueue *queue;
    uint32_t number; /* in the queue, from 1 */
    Task *next;
    uint64_t due;
};

/* Allocates `bytes`, zeroed but for the Task. It is freed after it completes. */
void *task_new(const Step *step, size_t bytes, void (*complete)(Task *task));
void task_submit(Task *task, TaskQueue *queue); /* with a NULL queue, in any order */

/* An access in the async proxy that is over for whoever knows the agent's time. */
Access task_access(const Task *task, AccessKind kind, Agent agent, uint32_t time);

/* The grid. */

uint32_t machine_random(Machine *machine, uint32_t bound); /* below the bound, from the seed */

/* Takes a cluster that has not started out of the grid, if there is one. */
bool machine_cancel_cluster(Machine *machine, Dim3 *first_cta);
