/* Copies in the async proxy: cp.async.bulk with and without tensors, st.async and red.async. */
#include "src/sim/isa/box.h"
#include "src/sim/isa/groups.h"
#include "src/sim/isa/mbarrier.h"

enum { BULK_ALIGNMENT = 16, TENSOR_ALIGNMENT = 128 };

typedef struct {
    Space to, from; /* `from` is SPACE_GENERIC when the source is registers */
    bool tensor, multicast;
    bool paired;         /* .cta_group::2: the barrier may be in the other CTA of the pair */
    Reduction reduction; /* REDUCE_EXCHANGE for a plain copy */
    int barrier_operand;
} BulkForm;

typedef struct {
    Task task;
    Place to, from, barrier;
    uint32_t bytes;
    uint32_t ranks; /* a bit for each CTA that receives it */
    const CopyGroups *groups;
    union {
        Box box;
        uint8_t values[16];
    };
} Bulk;

static const BulkForm *form_of(const Task *task)
{
    return task->origin.instr->form;
}

static void complete_store(Task *task)
{
    const Bulk *bulk = (const Bulk *)task;
    const BulkForm *form = form_of(task);
    AccessKind kind = form->reduction == REDUCE_EXCHANGE ? ACCESS_WRITE : ACCESS_STRONG_WRITE;
    Access read = task_access(task, ACCESS_READ, bulk->groups->reader, task->number);
    Access write = task_access(task, kind, bulk->groups->writer, task->number);
    const uint8_t *image = memory_shared(&read, task->cta, bulk->from.address, bulk->bytes);
    if (form->tensor)
        box_store(&bulk->box, &write, image, (uint32_t)bulk->from.address, form->reduction);
    else
        reduction_merge(form->reduction, task->origin.instr->type,
                        memory_global(&write, bulk->to.address, bulk->bytes), image, bulk->bytes);
    shadow_finish(&read);
    shadow_finish(&write);
}

static void read_source(const Bulk *bulk, const Mbarrier *barrier, uint8_t *image)
{
    const BulkForm *form = form_of(&bulk->task);
    Access read = mbarrier_access(barrier, &bulk->task, ACCESS_READ);
    if (form->tensor) {
        box_load(&bulk->box, &read, image, (uint32_t)bulk->to.address);
    } else {
        const uint8_t *source = bulk->values;
        if (form->from == SPACE_GLOBAL)
            source = memory_global(&read, bulk->from.address, bulk->bytes);
        else if (form->from == SPACE_SHARED)
            source = memory_shared(&read, bulk->task.cta, bulk->from.address, bulk->bytes);
        reduction_merge(form->reduction, bulk->task.origin.instr->type, image, source, bulk->bytes);
    }
    shadow_finish(&read);
}

/* The receivers are served from the issuer on, so that its own barrier covers the read. */
static void complete_load(Task *task)
{
    const Bulk *bulk = (const Bulk *)task;
    const BulkForm *form = form_of(task);
    Cluster *cluster = task->cta->cluster;
    const uint8_t *first = NULL;
    for (uint32_t i = 0; i < cluster->cta_count; i++) {
        uint32_t rank = (task->cta->rank + i) % cluster->cta_count;
        if (!(bulk->ranks >> rank & 1))
            continue;
        uint32_t signaled = form->paired ? (rank & ~1U) | (bulk->barrier.cta->rank & 1) : rank;
        Mbarrier *barrier =
            mbarrier_for_task(task, &cluster->ctas[signaled], bulk->barrier.address);
        Access write = mbarrier_access(
            barrier, task, form->reduction == REDUCE_EXCHANGE ? ACCESS_WRITE : ACCESS_STRONG_WRITE);
        write.event.async = form->from != SPACE_GENERIC;
        uint8_t *image = memory_shared(&write, &cluster->ctas[rank], bulk->to.address, bulk->bytes);
        shadow_finish(&write);
        if (first)
            memcpy(image, first, bulk->bytes);
        else
            read_source(bulk, barrier, image);
        first = image;
        mbarrier_complete_tx(barrier, task, bulk->bytes);
    }
}

static void read_operands(const Step *step, Bulk *bulk, uint32_t lane)
{
    const BulkForm *form = step->instr->form;
    bool stores = form->to == SPACE_GLOBAL;
    uint32_t alignment = form->tensor ? TENSOR_ALIGNMENT : BULK_ALIGNMENT;
    if (form->tensor) {
        bulk->box = box_from_operand(step, !stores, lane, stores);
        bulk->bytes = bulk->box.bytes;
    } else if (form->from == SPACE_GENERIC) {
        uint32_t item_bytes = type_info[step->instr->type].bits / 8;
        step_pack(step, &step->operands[1], lane, item_bytes, bulk->values);
        alignment = bulk->bytes = item_bytes * step->operands[1].count;
    } else {
        bulk->bytes = (uint32_t)step_value(step, 2, lane);
        if (bulk->bytes % BULK_ALIGNMENT)
            step_fail(step, FAULT_ALIGNMENT, "the size %u is not a multiple of 16", bulk->bytes);
    }
    if (!stores)
        bulk->to = memory_shared_place(step, form->to, step_value(step, 0, lane), alignment);
    else if (!form->tensor)
        bulk->to = memory_place(step, form->to, step_value(step, 0, lane), alignment);
    if (form->from == SPACE_SHARED || (form->from == SPACE_GLOBAL && !form->tensor))
        bulk->from = memory_place(step, form->from, step_value(step, 1, lane), alignment);
}

static void find_receivers(const Step *step, Bulk *bulk, uint32_t lane)
{
    const BulkForm *form = step->instr->form;
    uint32_t cta_count = step->cluster->cta_count;
    Space space = form->to == SPACE_GENERIC ? SPACE_GENERIC : SPACE_CLUSTER;
    bulk->barrier =
        memory_shared_place(step, space, step_value(step, form->barrier_operand, lane), 8);
    bulk->ranks = form->multicast ? (uint16_t)step_value(step, form->barrier_operand + 1, lane)
                                  : 1U << bulk->to.cta->rank;
    if (!bulk->ranks || bulk->ranks >> cta_count)
        step_fail(step, FAULT_ADDRESS, "the mask 0x%x does not name CTAs of a cluster of %u",
                  bulk->ranks, cta_count);
    if (form->paired && cta_count % 2)
        step_fail(step, FAULT_ILLEGAL, "a cluster of %u has no pairs", cta_count);
    if (!form->multicast && (bulk->to.cta->rank ^ bulk->barrier.cta->rank) > form->paired)
        step_fail(step, FAULT_ILLEGAL, "the data goes to rank %u, but the mbarrier is in rank %u",
                  bulk->to.cta->rank, bulk->barrier.cta->rank);
    if (form->from == SPACE_SHARED && bulk->to.cta == step->cta && !step->machine->lenient)
        step_fail(step, FAULT_ILLEGAL, "a copy within shared memory must go to another CTA");
}

static bool is_uniform(const Step *step, const Operand *operand)
{
    const uint64_t *row = step_source(step, operand);
    bool uniform = true;
    FOR_LANES(lane, step->lanes)
        uniform &= row[lane] == row[first_lane(step->lanes)];
    return uniform;
}

/* Whether all lanes ask for one and the same plain store. */
static bool is_one_store(const Step *step)
{
    const BulkForm *form = step->instr->form;
    bool same = form->to == SPACE_GLOBAL && form->reduction == REDUCE_EXCHANGE;
    for (uint32_t i = 0; same && i < step->instr->operand_count; i++) {
        same = is_uniform(step, &step->operands[i]);
        for (uint32_t j = 0; same && j < step->operands[i].count; j++)
            same = is_uniform(step, &step->operands[i].items[j]);
    }
    return same;
}

static void run_bulk(Step *step)
{
    bool stores = ((const BulkForm *)step->instr->form)->to == SPACE_GLOBAL;
    bool once = step->machine->lenient && is_one_store(step);
    FOR_LANES(lane, once ? 1U << first_lane(step->lanes) : step->lanes) {
        Bulk *bulk = task_new(step, sizeof *bulk, stores ? complete_store : complete_load);
        bulk->task.origin.lanes = once ? step->lanes : 1U << lane;
        read_operands(step, bulk, lane);
        if (stores) {
            bulk->groups = groups_submit(step, true, &bulk->task);
        } else {
            find_receivers(step, bulk, lane);
            task_submit(&bulk->task, NULL);
        }
    }
}

/* Returns the rank. */
static uint32_t decode_tensor_modifiers(Decoder *decoder)
{
    decode_flag(decoder, "tile");
    return 1 + (uint32_t)decode_required_choice(decoder, "1d|2d|3d|4d|5d");
}

static void decode_direction(Decoder *decoder, BulkForm *form)
{
    form->to = decode_space(decoder);
    form->from = decode_space(decoder);
    bool to_shared = form->to == SPACE_SHARED || form->to == SPACE_CLUSTER;
    bool loads = to_shared && form->from == SPACE_GLOBAL && form->reduction == REDUCE_EXCHANGE;
    bool stores = form->to == SPACE_GLOBAL && form->from == SPACE_SHARED;
    bool crosses = form->to == SPACE_CLUSTER && form->from == SPACE_SHARED && !form->tensor;
    if (!loads && !stores && !crosses)
        decode_fail(decoder, "it cannot copy between these state spaces");
    decode_require(decoder, stores ? "bulk_group" : "mbarrier::complete_tx::bytes");
    form->multicast =
        loads && form->to == SPACE_CLUSTER && decode_flag(decoder, "multicast::cluster");
    if (loads && form->tensor && decoder->target.sm >= 100)
        form->paired = decode_choice(decoder, "cta_group::1|cta_group::2") == 1;
}

enum { TENSOR = 1, REDUCES = 2 };

static void decode_bulk(Decoder *decoder)
{
    BulkForm *form = decode_form(decoder, sizeof *form);
    bool reduces = decoder->variant & REDUCES;
    form->tensor = decoder->variant & TENSOR;
    form->reduction = reduces ? reduction_decode(decoder, REDUCE_DEC) : REDUCE_EXCHANGE;
    if (reduces && !form->tensor) {
        decoder->instr->type = decode_type(decoder, WORD_TYPES | ONLY(F16) | ONLY(BF16));
        decode_flag(decoder, "noftz");
    }
    decode_direction(decoder, form);

    bool stores = form->to == SPACE_GLOBAL;
    char pattern[8];
    char *end = stpcpy(pattern, !form->tensor ? "aas" : stores ? "ta" : "at");
    form->barrier_operand = (int)(end - pattern);
    end = stpcpy(end, stores ? "" : form->multicast ? "as" : "a");
    stpcpy(end, decode_flag(decoder, "L2::cache_hint") ? "s" : "");
    decode_operands(decoder, pattern);
    if (form->tensor)
        decode_length(decoder, !stores, decode_tensor_modifiers(decoder));
    decoder->instr->run = run_bulk;
}

static void decode_from_registers(Decoder *decoder)
{
    BulkForm *form = decode_form(decoder, sizeof *form);
    form->to = decode_flag(decoder, "shared::cluster") ? SPACE_CLUSTER : SPACE_GENERIC;
    form->reduction = decoder->variant ? reduction_decode(decoder, REDUCE_DEC) : REDUCE_EXCHANGE;
    form->barrier_operand = 2;
    decode_flag(decoder, "weak|relaxed");
    decode_flag(decoder, "cluster");
    decode_require(decoder, "mbarrier::complete_tx::bytes");
    decoder->instr->type = decode_type(decoder, WORD_TYPES & ~(ONLY(B16) | ONLY(U16) | ONLY(S16)));
    uint32_t count = (uint32_t)decode_vector(decoder);
    if (count * type_info[decoder->instr->type].bits > 128)
        decode_fail(decoder, "the vector is too long");
    decode_operands(decoder, "aSa");
    decode_length(decoder, 1, count);
    decoder->instr->run = run_bulk;
}

/* There is no cache to fill, but the operands must be sound. */
static void run_prefetch(Step *step)
{
    FOR_LANES(lane, step->lanes) {
        if (step->operands[0].count) {
            box_from_operand(step, 0, lane, false);
            continue;
        }
        memory_place(step, SPACE_GLOBAL, step_value(step, 0, lane), BULK_ALIGNMENT);
        if (step_value(step, 1, lane) % BULK_ALIGNMENT)
            step_fail(step, FAULT_ALIGNMENT, "the size is not a multiple of 16");
    }
}

static void decode_prefetch(Decoder *decoder)
{
    bool hinted = decode_flag(decoder, "L2::cache_hint");
    decode_require(decoder, "L2");
    decode_require(decoder, "global");
    if (decoder->variant & TENSOR) {
        decode_operands(decoder, hinted ? "ts" : "t");
        decode_length(decoder, 0, decode_tensor_modifiers(decoder));
    } else {
        decode_operands(decoder, hinted ? "ass" : "as");
    }
    decoder->instr->run = run_prefetch;
}

const Opcode bulk_opcodes[] = {
    {"cp.async.bulk", decode_bulk, 90, 0},
    {"cp.async.bulk.tensor", decode_bulk, 90, TENSOR},
    {"cp.reduce.async.bulk", decode_bulk, 90, REDUCES},
    {"cp.reduce.async.bulk.tensor", decode_bulk, 90, TENSOR | REDUCES},
    {"cp.async.bulk.prefetch", decode_prefetch, 90, 0},
    {"cp.async.bulk.prefetch.tensor", decode_prefetch, 90, TENSOR},
    {"st.async", decode_from_registers, 90, 0},
    {"red.async", decode_from_registers, 90, REDUCES},
    {0},
};
