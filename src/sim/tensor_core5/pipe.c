/* The pipe through which a thread's MMAs, copies and commits pass, and the last two of those. */
#include "src/sim/isa/mbarrier.h"
#include "src/sim/tensor_core5/tcgen05.h"

void *pipe_submit(const Step *step, uint32_t lane, size_t bytes, void (*complete)(Task *task))
{
    Pipe **pipe = &tensor_warp(step)->pipes[lane];
    if (!*pipe) {
        *pipe = heap_alloc(&step->cluster->heap, sizeof **pipe);
        (*pipe)->agent = cluster_new_agent(step->cluster);
    }
    PipeTask *task = task_new(step, bytes, complete);
    task->task.origin.lanes = 1U << lane;
    task->group = tensor_group(step);
    task->agent = (*pipe)->agent;
    task->ordered = cluster_new_clock(step->cluster);
    clock_join(&task->ordered, tensor_order(step));
    clock_learn(&task->ordered, task->agent, (*pipe)->queue.submitted);
    task_submit(&task->task, &(*pipe)->queue);
    return task;
}

Access pipe_tensor_access(const PipeTask *task, AccessKind kind)
{
    const Cluster *cluster = task->task.cta->cluster;
    Stamp stamp = {cluster->number, task->agent, task->task.number};
    return tensor_access(cluster->machine, task->task.origin, &task->ordered, stamp, kind);
}

Access pipe_shared_access(const PipeTask *task)
{
    return task_access(&task->task, ACCESS_READ, task->agent, task->task.number);
}

SharedMatrix pipe_shared_matrix(const Step *step, int operand, uint32_t lane, bool mn_major)
{
    const uint64_t fixed_bits = 0x1ff1c000c000c000, fixed_value = 1ULL << 46;
    uint64_t descriptor = step_value(step, operand, lane), swizzle = descriptor >> 61;
    if ((descriptor & fixed_bits) != fixed_value)
        step_fail(step, FAULT_ILLEGAL,
                  "matrix descriptor %#018llx must have bit 46 set and its reserved bits clear",
                  (unsigned long long)descriptor);
    if (swizzle % 2 == 1)
        step_fail(step, FAULT_ILLEGAL,
                  "matrix descriptor %#018llx has no valid swizzle, or one with 32-byte atoms",
                  (unsigned long long)descriptor);
    return matrix_describe(descriptor, mn_major);
}

/* tcgen05.commit */

typedef struct {
    GroupForm base;
    Space space;
    bool multicast;
} CommitForm;

typedef struct {
    PipeTask base;
    uint64_t offset;
    uint32_t ranks;
} Commit;

static void complete_commit(Task *task)
{
    Commit *commit = (Commit *)task;
    FOR_LANES(rank, commit->ranks) {
        Cta *cta = &task->cta->cluster->ctas[rank];
        Mbarrier *barrier = mbarrier_for_task(task, cta, commit->offset);
        /* Only its own phase, not a later commit, shows that it has reached another CTA. */
        Access arrival = mbarrier_access(barrier, task, ACCESS_WRITE);
        if (cta != task->cta)
            memory_visit(&arrival, cta);
        mbarrier_arrive_for_task(barrier, task, commit->base.agent, task->number);
    }
    clock_clear(&commit->base.ordered);
}

static void run_commit(Step *step)
{
    const CommitForm *form = step->instr->form;
    FOR_LANES(lane, step->lanes) {
        Place place = memory_shared_place(step, form->space, step_value(step, 0, lane), 8);
        uint32_t ranks =
            form->multicast ? step_value(step, 1, lane) & 0xffff : 1U << place.cta->rank;
        if (ranks >> step->cluster->cta_count)
            step_fail(step, FAULT_ADDRESS, "mask %#x names CTAs outside a cluster of %u", ranks,
                      step->cluster->cta_count);
        Commit *commit = pipe_submit(step, lane, sizeof *commit, complete_commit);
        commit->offset = place.address;
        commit->ranks = ranks;
    }
}

void tensor_decode_commit(Decoder *decoder)
{
    CommitForm *form = tensor_decode_group(decoder, sizeof *form);
    decode_require(decoder, "mbarrier::arrive::one");
    form->space = decode_flag(decoder, "shared::cluster") ? SPACE_CLUSTER : SPACE_GENERIC;
    form->multicast = decode_flag(decoder, "multicast::cluster");
    decoder->instr->type = decode_type(decoder, ONLY(B64));
    decode_operands(decoder, form->multicast ? "as" : "a");
    decoder->instr->run = run_commit;
}

/* tcgen05.cp */

enum { CHUNK_BYTES = 16, CHUNK_COLUMNS = 4 };

typedef struct {
    GroupForm base;
    uint32_t chunks;    /* in a row */
    uint8_t sources[4]; /* which 32 rows go to each quarter of the lanes */
} CopyForm;

typedef struct {
    PipeTask base;
    SharedMatrix matrix;
    Region region;
} Copy;

static void copy_within(const Copy *copy, Cta *cta)
{
    const CopyForm *form = copy->base.task.origin.instr->form;
    Access write = pipe_tensor_access(&copy->base, ACCESS_WRITE);
    tensor_touch(&write, cta, copy->region);
    shadow_finish(&write);

    Access read = pipe_shared_access(&copy->base);
    for (uint32_t lane = 0; lane < TENSOR_LANES; lane++) {
        uint32_t row = form->sources[lane / QUARTER_LANES] * QUARTER_LANES + lane % QUARTER_LANES;
        for (uint32_t chunk = 0; chunk < form->chunks; chunk++)
            memcpy(&cta->tensor->words[lane][copy->region.column + chunk * CHUNK_COLUMNS],
                   memory_shared(&read, cta, matrix_chunk_address(&copy->matrix, row, chunk),
                                 CHUNK_BYTES),
                   CHUNK_BYTES);
    }
    shadow_finish(&read);
}

static void complete_copy(Task *task)
{
    Copy *copy = (Copy *)task;
    for (uint32_t member = 0; member < copy->base.group; member++)
        copy_within(copy, tensor_member(task->cta, copy->base.group, member));
    clock_clear(&copy->base.ordered);
}

static void run_copy(Step *step)
{
    const CopyForm *form = step->instr->form;
    FOR_LANES(lane, step->lanes) {
        SharedMatrix matrix = pipe_shared_matrix(step, 1, lane, false);
        census_note("cp: %u-byte swizzle", matrix.span);
        Copy *copy = pipe_submit(step, lane, sizeof *copy, complete_copy);
        copy->matrix = matrix;
        copy->region =
            tensor_region(step_value(step, 0, lane), TENSOR_LANES, form->chunks * CHUNK_COLUMNS);
    }
}

void tensor_decode_copy(Decoder *decoder)
{
    enum { WIDE, NARROW, HALF, QUARTER };
    static const uint8_t whole[] = {0, 1, 2, 3}, halves[][4] = {{0, 1, 0, 1}, {0, 0, 1, 1}};

    CopyForm *form = tensor_decode_group(decoder, sizeof *form);
    int shape = decode_required_choice(decoder, "128x256b|128x128b|64x128b|32x128b");
    form->chunks = shape == WIDE ? 2 : 1;
    if (shape == QUARTER)
        decode_require(decoder, "warpx4");
    else if (shape == HALF)
        memcpy(form->sources,
               halves[decode_required_choice(decoder, "warpx2::02_13|warpx2::01_23")],
               sizeof form->sources);
    else
        memcpy(form->sources, whole, sizeof form->sources);
    decode_operands(decoder, "as");
    decoder->instr->run = run_copy;
}
