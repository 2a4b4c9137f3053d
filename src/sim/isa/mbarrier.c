#include "src/sim/isa/mbarrier.h"

#include "src/sim/isa/families.h"

#include <inttypes.h>

enum { MAX_COUNT = (1 << 20) - 1, MBARRIER_BYTES = 8 };

/* Its eight bytes in shared memory hold its index in the CTA's list. */
struct Mbarrier {
    Signal signal; /* `changes` is its agent's time: the phases that this address has completed */
    Cta *cta;
    uint32_t offset;
    Agent agent;
    bool valid;
    Event init;
    bool init_fenced;

    uint32_t phase;
    int64_t expected, pending, bytes;
    bool unobserved; /* no wait has seen the last phase complete */
    Event *waits;    /* by warp: its latest wait that did; time 0 if there is none */
    /* What arrivals released: index SCOPE_CTA from its own CTA, SCOPE_CLUSTER from the others. */
    Clock gathering[2], passed[2];
};

static Machine *machine_of(const Mbarrier *barrier)
{
    return barrier->cta->cluster->machine;
}

static void describe(const Signal *signal, Report *report)
{
    const Mbarrier *barrier = (const Mbarrier *)signal;
    report_add(report,
               "the mbarrier at 0x%x is in phase %u (parity %u) and lacks %" PRId64 " of %" PRId64
               " arrivals and %" PRId64 " bytes",
               barrier->offset, barrier->phase, barrier->phase % 2, barrier->pending,
               barrier->expected, barrier->bytes);
}

static Mbarrier *find(const Clock *clock, const Origin *origin, Cta *cta, uint64_t offset)
{
    Machine *machine = cta->cluster->machine;
    bool inside = offset + MBARRIER_BYTES <= cta->shared_end;
    uint64_t index = inside ? load_bytes(cta->shared + offset, MBARRIER_BYTES) : UINT64_MAX;
    Mbarrier *barrier = index < cta->mbarrier_count ? cta->mbarriers[index] : NULL;
    if (!barrier || !barrier->valid || barrier->offset != offset)
        machine_fail(machine, origin, FAULT_BARRIER,
                     "no mbarrier is initialized at 0x%" PRIx64 " in rank %u", offset, cta->rank);
    bool fenced = barrier->init_fenced || machine->lenient;
    if (!clock_knows(clock, barrier->init.stamp, fenced ? KNOWN_DONE : KNOWN_VISIBLE_SHARED))
        machine_fail(machine, origin, FAULT_RACE,
                     "the mbarrier at 0x%" PRIx64 " in rank %u may not be initialized yet: no %s "
                     "orders this after the mbarrier.init at line %d",
                     offset, cta->rank,
                     clock_knows(clock, barrier->init.stamp, KNOWN_DONE) ? "fence.mbarrier_init"
                                                                         : "barrier",
                     barrier->init.origin.instr->line);
    return barrier;
}

/* A parity tells only two phases apart, so a waiter must not fall behind both. */
static void check_waits(Mbarrier *barrier, const Origin *completer)
{
    Machine *machine = machine_of(barrier);
    for (Event *wait = barrier->waits; wait < barrier->waits + barrier->cta->warp_count; wait++) {
        if (wait->stamp.time && !machine->lenient &&
            !clock_knows(&barrier->passed[SCOPE_CTA], wait->stamp, KNOWN_DONE) &&
            !clock_knows(&barrier->passed[SCOPE_CLUSTER], wait->stamp, KNOWN_DONE)) {
            Report *report = machine_begin_report(machine, &wait->origin, FAULT_BARRIER);
            report_add(report,
                       "this wait can be lapped, and then hangs: nothing orders it before "
                       "the end of phase %u of the mbarrier at 0x%x, which came at line %d: ",
                       barrier->phase, barrier->offset, completer->instr->line);
            machine_add_origin(machine, completer);
            report_throw(&machine->escape);
        }
        wait->stamp.time = 0;
    }
}

static void complete_if_due(Mbarrier *barrier, const Origin *origin)
{
    if (barrier->pending || barrier->bytes)
        return;
    for (Scope from = SCOPE_CTA; from <= SCOPE_CLUSTER; from++)
        clock_join(&barrier->passed[from], &barrier->gathering[from]);
    check_waits(barrier, origin);
    clock_learn(&barrier->passed[SCOPE_CTA], barrier->agent, (uint32_t)++barrier->signal.changes);
    barrier->phase++;
    barrier->pending = barrier->expected;
    barrier->unobserved = true;
}

static void add_bytes(Mbarrier *barrier, const Origin *origin, int64_t bytes)
{
    barrier->bytes += bytes;
    if (barrier->bytes > MAX_COUNT || barrier->bytes < -MAX_COUNT)
        machine_fail(machine_of(barrier), origin, FAULT_BARRIER,
                     "the byte count of the mbarrier at 0x%x overflows", barrier->offset);
    complete_if_due(barrier, origin);
}

static void arrive(Mbarrier *barrier, const Origin *origin, uint32_t count)
{
    Machine *machine = machine_of(barrier);
    if (count == 0 || count > barrier->pending)
        machine_fail(
            machine, origin, FAULT_BARRIER,
            "%u more arrivals at the mbarrier at 0x%x in rank %u, whose phase %u lacks %" PRId64,
            count, barrier->offset, barrier->cta->rank, barrier->phase, barrier->pending);
    if (barrier->unobserved && !machine->lenient)
        machine_fail(machine, origin, FAULT_BARRIER,
                     "an arrival in phase %u of the mbarrier at 0x%x in rank %u, "
                     "though no wait has seen the phase before complete",
                     barrier->phase, barrier->offset, barrier->cta->rank);
    barrier->pending -= count;
    complete_if_due(barrier, origin);
}

Mbarrier *mbarrier_for_task(const Task *task, Cta *cta, uint64_t offset)
{
    return find(&task->clock, &task->origin, cta, offset);
}

Access mbarrier_access(const Mbarrier *barrier, const Task *task, AccessKind kind)
{
    return task_access(task, kind, barrier->agent, (uint32_t)barrier->signal.changes + 1);
}

void mbarrier_complete_tx(Mbarrier *barrier, const Task *task, uint32_t bytes)
{
    Access access = mbarrier_access(barrier, task, ACCESS_WRITE);
    memory_visit(&access, barrier->cta);
    clock_join_weakly(&barrier->gathering[SCOPE_CTA], &task->clock);
    add_bytes(barrier, &task->origin, -(int64_t)bytes);
}

void mbarrier_arrive_for_task(Mbarrier *barrier, const Task *task, Agent agent, uint32_t time)
{
    Access access = task_access(task, ACCESS_WRITE, agent, time);
    memory_visit(&access, barrier->cta);
    clock_join_weakly(&barrier->gathering[SCOPE_CTA], &task->clock);
    clock_learn(&barrier->gathering[SCOPE_CTA], agent, time);
    arrive(barrier, &task->origin, 1);
}

void mbarrier_add_pending(Mbarrier *barrier)
{
    barrier->pending++;
}

void mbarrier_fence_inits(const Warp *warp)
{
    for (uint32_t i = 0; i < warp->cta->mbarrier_count; i++)
        if (warp->cta->mbarriers[i]->init.stamp.agent == warp->agent)
            warp->cta->mbarriers[i]->init_fenced = true;
}

typedef struct {
    Space space;
    Ordering ordering;
    bool expects, drops, by_parity;
    int sign; /* of the bytes in expect_tx and complete_tx */
} BarrierForm;

static Place place_of(const Step *step, int operand, uint32_t lane)
{
    const BarrierForm *form = step->instr->form;
    return memory_shared_place(step, form->space, step_value(step, operand, lane), MBARRIER_BYTES);
}

static Mbarrier *barrier_of(const Step *step, int operand, uint32_t lane, bool may_be_remote)
{
    Place place = place_of(step, operand, lane);
    if (place.cta != step->cta) {
        if (!may_be_remote)
            step_fail(step, FAULT_ILLEGAL, "the mbarrier must be in the thread's own CTA");
        Access access = step_access(step, ACCESS_WRITE);
        memory_visit(&access, place.cta);
    }
    Origin origin = step_origin(step);
    return find(&step->warp->clock, &origin, place.cta, place.address);
}

/* An address keeps its agent from one mbarrier.init to the next. */
static uint32_t index_for(Cta *cta, uint32_t offset)
{
    for (uint32_t index = 0; index < cta->mbarrier_count; index++)
        if (cta->mbarriers[index]->offset == offset)
            return index;
    Cluster *cluster = cta->cluster;
    Clock empty = cluster_new_clock(cluster);
    Mbarrier *barrier = heap_alloc(&cluster->heap, sizeof *barrier);
    *barrier = (Mbarrier){{0, describe},
                          cta,
                          offset,
                          cluster_new_agent(cluster),
                          .gathering = {empty, empty},
                          .passed = {empty, empty}};
    barrier->waits = heap_alloc(&cluster->heap, cta->warp_count * sizeof(Event));
    cta->mbarriers = heap_grow(&cluster->heap, cta->mbarriers, cta->mbarrier_count, sizeof(void *));
    cta->mbarriers[cta->mbarrier_count] = barrier;
    return cta->mbarrier_count++;
}

static void run_init(Step *step)
{
    Access access = step_access(step, ACCESS_WRITE);
    access.event.reserves = true;
    FOR_LANES(lane, step->lanes) {
        Place place = place_of(step, 0, lane);
        uint32_t count = (uint32_t)step_value(step, 1, lane);
        if (count == 0 || count > MAX_COUNT)
            step_fail(step, FAULT_BARRIER, "the count %u is not from 1 to %d", count, MAX_COUNT);
        access.lane = lane;
        uint8_t *bytes = memory_shared(&access, place.cta, place.address, MBARRIER_BYTES);
        uint32_t index = index_for(place.cta, (uint32_t)place.address);
        store_bytes(bytes, MBARRIER_BYTES, index);
        Mbarrier *barrier = place.cta->mbarriers[index];
        memset(barrier->waits, 0, place.cta->warp_count * sizeof(Event));
        barrier->valid = true;
        barrier->init = access.event;
        barrier->init_fenced = barrier->unobserved = false;
        barrier->expected = barrier->pending = count;
        barrier->bytes = barrier->phase = 0;
    }
    shadow_finish(&access);
    step_progress(step);
}

static void run_inval(Step *step)
{
    FOR_LANES(lane, step->lanes) {
        Mbarrier *barrier = barrier_of(step, 0, lane, false);
        barrier->valid = false;
        shadow_forget_bytes(step->machine, step->cta->cells, barrier->offset, MBARRIER_BYTES);
    }
}

static void run_transactions(Step *step)
{
    const BarrierForm *form = step->instr->form;
    Origin origin = step_origin(step);
    FOR_LANES(lane, step->lanes)
        add_bytes(barrier_of(step, 0, lane, true), &origin,
                  form->sign * (int64_t)(uint32_t)step_value(step, 1, lane));
    step_progress(step);
}

static void run_arrive(Step *step)
{
    const BarrierForm *form = step->instr->form;
    Origin origin = step_origin(step);
    Mbarrier *barrier = NULL;
    uint64_t address = 0;
    FOR_LANES(lane, step->lanes) {
        if (!barrier || step_value(step, 1, lane) != address) {
            barrier = barrier_of(step, 1, lane, step->operands[0].slot == SINK_SLOT);
            Scope from = barrier->cta == step->cta ? SCOPE_CTA : SCOPE_CLUSTER;
            step_release(step, &barrier->gathering[from], form->ordering, from);
        }
        address = step_value(step, 1, lane);
        uint32_t count = step->instr->operand_count > 2 ? (uint32_t)step_value(step, 2, lane) : 1;
        step_target(step, &step->operands[0])[lane] = barrier->phase;
        if (form->expects) {
            add_bytes(barrier, &origin, count);
            count = 1;
        }
        barrier->expected -= form->drops ? count : 0;
        arrive(barrier, &origin, count);
    }
    step_progress(step);
}

static void observe(const Step *step, Mbarrier *barrier)
{
    const BarrierForm *form = step->instr->form;
    Warp *warp = step->warp;
    for (Scope from = SCOPE_CTA; from <= SCOPE_CLUSTER; from++)
        step_acquire(step, &barrier->passed[from], form->ordering, from);
    clock_learn(&warp->clock, warp->last_wait.agent, ++warp->last_wait.time);
    barrier->waits[warp->index] = (Event){.origin = step_origin(step), .stamp = warp->last_wait};
    barrier->unobserved = false;
}

static void run_wait(Step *step)
{
    const BarrierForm *form = step->instr->form;
    Mbarrier *barrier = NULL;
    const Mbarrier *acquired = NULL;
    const Mbarrier *open = NULL;
    uint64_t address = 0;
    FOR_LANES(lane, step->lanes) {
        if (!barrier || step_value(step, 1, lane) != address)
            barrier = barrier_of(step, 1, lane, false);
        address = step_value(step, 1, lane);
        uint32_t phase = (uint32_t)step_value(step, 2, lane);
        if (form->by_parity && phase > 1 && !step->machine->lenient)
            step_fail(step, FAULT_BARRIER, "the parity is %u, not 0 or 1", phase);
        bool complete = (phase ^ barrier->phase) & 1;
        step_target(step, &step->operands[0])[lane] = complete;
        if (!complete) {
            open = barrier;
        } else if (barrier != acquired) {
            observe(step, barrier);
            acquired = barrier;
        }
    }
    if (acquired)
        warp_meet(step->warp, 0);
    if (open)
        step_poll(step, &open->signal, open->offset + (open->signal.changes << 32));
}

static BarrierForm *decode_common(Decoder *decoder, const char *operands, void (*run)(Step *step))
{
    BarrierForm *form = decode_form(decoder, sizeof *form);
    form->space = decode_space(decoder);
    form->ordering = decode_ordering(decoder, (Ordering){true, true, true, .scope = SCOPE_CTA});
    decode_type(decoder, ONLY(B64));
    decode_operands(decoder, operands);
    decoder->instr->run = run;
    return form;
}

static void decode_init(Decoder *decoder)
{
    decode_common(decoder, "as", run_init);
}

static void decode_inval(Decoder *decoder)
{
    decode_common(decoder, "a", run_inval);
}

static void decode_transactions(Decoder *decoder)
{
    decode_common(decoder, "as", run_transactions)->sign = decoder->variant;
}

static void decode_arrive(Decoder *decoder)
{
    bool expects = decode_flag(decoder, "expect_tx");
    BarrierForm *form = decode_common(decoder, expects ? "das" : "da?s", run_arrive);
    form->expects = expects;
    form->drops = decoder->variant;
}

static void decode_wait(Decoder *decoder)
{
    bool may_suspend = decoder->variant;
    BarrierForm *form = decode_common(decoder, may_suspend ? "das?s" : "das", run_wait);
    form->by_parity = decode_flag(decoder, "parity");
}

const Opcode mbarrier_opcodes[] = {
    {"mbarrier.init", decode_init, 80, 0},
    {"mbarrier.inval", decode_inval, 80, 0},
    {"mbarrier.expect_tx", decode_transactions, 90, 1},
    {"mbarrier.complete_tx", decode_transactions, 90, -1},
    {"mbarrier.arrive", decode_arrive, 80, false},
    {"mbarrier.arrive_drop", decode_arrive, 80, true},
    {"mbarrier.test_wait", decode_wait, 80, false},
    {"mbarrier.try_wait", decode_wait, 90, true},
    {0},
};
