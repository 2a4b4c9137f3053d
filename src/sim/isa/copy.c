/* cp.async, and the groups of both kinds of copy. */
#include "src/sim/isa/groups.h"
#include "src/sim/isa/mbarrier.h"

static CopyGroups *groups_of(const Step *step, bool bulk)
{
    CopyGroups **groups = bulk ? &step->warp->bulk_copies : &step->warp->copies;
    if (!*groups) {
        *groups = heap_alloc(&step->cluster->heap, sizeof **groups);
        (*groups)->writer = cluster_new_agent(step->cluster);
        (*groups)->reader = bulk ? cluster_new_agent(step->cluster) : (*groups)->writer;
    }
    return *groups;
}

const CopyGroups *groups_submit(const Step *step, bool bulk, Task *task)
{
    CopyGroups *groups = groups_of(step, bulk);
    task_submit(task, &groups->queue);
    FOR_LANES(lane, task->origin.lanes)
        groups->lanes[lane].latest = task->number;
    return groups;
}

typedef struct {
    bool bulk, commits, waits, only_reads;
} Grouping;

static void run_grouping(Step *step)
{
    const Grouping *form = step->instr->form;
    CopyGroups *groups = groups_of(step, form->bulk);
    uint32_t awaited = 0;
    FOR_LANES(lane, form->waits ? step->lanes : 0) {
        const Groups *own = &groups->lanes[lane];
        uint32_t last = form->commits ? own->latest : groups_awaited(own, step->operands[0].value);
        awaited = last > awaited ? last : awaited;
    }
    if (groups->queue.signal.changes < awaited) {
        step_block(step, &groups->queue.signal);
        return;
    }
    FOR_LANES(lane, form->commits ? step->lanes : 0)
        groups_commit(&groups->lanes[lane]);
    clock_learn(&step->warp->clock, groups->reader, awaited);
    if (!form->only_reads)
        clock_learn(&step->warp->clock, groups->writer, awaited);
}

void groups_decode_wait(Decoder *decoder)
{
    decode_operands(decoder, "i");
    if (decoder->instr->operands[0].value >= GROUP_MEMORY)
        decode_fail(decoder, "the count must be below %d", GROUP_MEMORY);
}

enum { BULK = 1, COMMITS = 2, WAITS = 4 };

static void decode_grouping(Decoder *decoder)
{
    Grouping *form = decode_form(decoder, sizeof *form);
    int variant = decoder->variant;
    *form = (Grouping){variant & BULK, variant & COMMITS, variant & WAITS,
                       variant == (BULK | WAITS) && decode_flag(decoder, "read")};
    if (form->commits)
        decode_operands(decoder, "");
    else
        groups_decode_wait(decoder);
    decoder->instr->run = run_grouping;
}

/* One instruction's copies, or its arrivals, which use only `to`. */
typedef struct {
    Task task;
    Agent agent;
    struct {
        uint64_t from;
        uint32_t to, read_bytes;
    } lanes[WARP_SIZE];
} AsyncCopy;

static void complete_copy(Task *task)
{
    const AsyncCopy *copy = (const AsyncCopy *)task;
    size_t bytes = task->origin.instr->operands[2].value;
    Access read = task_access(task, ACCESS_READ, copy->agent, task->number);
    Access write = task_access(task, ACCESS_WRITE, copy->agent, task->number);
    read.event.async = write.event.async = false; /* it uses the generic proxy */
    write.event.signaled = write.machine->lenient;
    FOR_LANES(lane, task->origin.lanes) {
        size_t read_bytes = copy->lanes[lane].read_bytes;
        uint8_t *to =
            memset(memory_shared(&write, task->cta, copy->lanes[lane].to, bytes), 0, bytes);
        if (read_bytes)
            memcpy(to, memory_global(&read, copy->lanes[lane].from, read_bytes), read_bytes);
    }
    shadow_finish(&read);
    shadow_finish(&write);
}

static void run_copy(Step *step)
{
    bool partial = *(const bool *)step->instr->form;
    uint32_t bytes = (uint32_t)step->operands[2].value;
    AsyncCopy *copy = task_new(step, sizeof *copy, complete_copy);
    FOR_LANES(lane, step->lanes) {
        uint32_t read_bytes = partial ? (uint32_t)step_value(step, 3, lane) : bytes;
        if (partial && step->operands[3].bits == 1)
            read_bytes = read_bytes & 1 ? 0 : bytes;
        if (read_bytes > bytes)
            step_fail(step, FAULT_ILLEGAL, "it reads %u bytes for a copy of %u", read_bytes, bytes);
        Place to = memory_place(step, SPACE_SHARED, step_value(step, 0, lane), bytes);
        Place from =
            memory_place(step, SPACE_GLOBAL, step_value(step, 1, lane), read_bytes ? bytes : 1);
        copy->lanes[lane].to = (uint32_t)to.address;
        copy->lanes[lane].from = from.address;
        copy->lanes[lane].read_bytes = read_bytes;
    }
    copy->agent = groups_submit(step, false, &copy->task)->writer;
}

static void decode_copy(Decoder *decoder)
{
    bool skips_l1 = decode_required_choice(decoder, "ca|cg");
    decode_require(decoder, "shared|shared::cta");
    decode_require(decoder, "global");
    decode_flag(decoder, "L2::64B|L2::128B|L2::256B");
    bool hinted = decode_flag(decoder, "L2::cache_hint");
    decode_operands(decoder, hinted ? "aais?s" : "aai?s");
    uint64_t bytes = decoder->instr->operands[2].value;
    if (bytes != 16 && (skips_l1 || (bytes != 4 && bytes != 8)))
        decode_fail(decoder, "the size must be 16, or with .ca 4 or 8");
    bool *partial = decode_form(decoder, sizeof *partial);
    *partial = decoder->instr->operand_count > 3U + hinted;
    decoder->instr->run = run_copy;
}

typedef struct {
    Space space;
    bool counted; /* .noinc: the barrier's count already includes the arrival */
} Arrival;

static void complete_arrival(Task *task)
{
    const AsyncCopy *copy = (const AsyncCopy *)task;
    FOR_LANES(lane, task->origin.lanes)
        mbarrier_arrive_for_task(mbarrier_for_task(task, task->cta, copy->lanes[lane].to), task,
                                 copy->agent, task->number);
}

static void run_arrival(Step *step)
{
    const Arrival *form = step->instr->form;
    AsyncCopy *copy = task_new(step, sizeof *copy, complete_arrival);
    FOR_LANES(lane, step->lanes) {
        Place place = memory_shared_place(step, form->space, step_value(step, 0, lane), 8);
        Mbarrier *barrier = mbarrier_for_task(&copy->task, step->cta, place.address);
        if (!form->counted)
            mbarrier_add_pending(barrier);
        copy->lanes[lane].to = (uint32_t)place.address;
    }
    copy->agent = groups_submit(step, false, &copy->task)->writer;
}

static void decode_arrival(Decoder *decoder)
{
    Arrival *form = decode_form(decoder, sizeof *form);
    form->space = decode_space(decoder);
    form->counted = decode_flag(decoder, "noinc");
    decode_type(decoder, ONLY(B64));
    decode_operands(decoder, "a");
    decoder->instr->run = run_arrival;
}

const Opcode copy_opcodes[] = {
    {"cp.async", decode_copy, 80, 0},
    {"cp.async.mbarrier.arrive", decode_arrival, 80, 0},
    {"cp.async.commit_group", decode_grouping, 80, COMMITS},
    {"cp.async.wait_group", decode_grouping, 80, WAITS},
    {"cp.async.wait_all", decode_grouping, 80, COMMITS | WAITS},
    {"cp.async.bulk.commit_group", decode_grouping, 90, BULK | COMMITS},
    {"cp.async.bulk.wait_group", decode_grouping, 90, BULK | WAITS},
    {0},
};
