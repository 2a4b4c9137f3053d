/*
 * wgmma. An operation starts once all four warps of its warpgroup have issued it, and those of a
 * warpgroup complete in order. It reads and writes its registers when it completes.
 */
#include "src/sim/isa/groups.h"
#include "src/sim/isa/matrix.h"

#include <inttypes.h>
#include <stdlib.h>

enum { GROUP_WARPS = 4, WARP_ROWS = 16, M = GROUP_WARPS * WARP_ROWS, MAX_N = 256, MAX_K = 32 };
enum { ACCUMULATOR, MATRIX_A, MATRIX_B, SCALE_D, SCALE_A, SCALE_B, TRANSPOSES };

#define DESCRIPTOR_FIELDS UINT64_C(0xc00e3fff3fff3fff)

typedef struct {
    Type a, b;
    uint32_t n, k;
    bool a_in_registers, transposes_a, transposes_b, negates;
} WgmmaForm;

typedef struct Operation {
    Task task;
    const struct Warpgroup *group;
    uint64_t a, b; /* descriptors */
    bool accumulates;
    uint32_t issuers;
    struct Operation *next;
} Operation;

typedef struct Warpgroup {
    TaskQueue queue;
    Agent agent;
    Warp *warps;
    Operation *forming; /* the oldest that some warp has yet to issue */
} Warpgroup;

/* What a warp has done with one register. */
typedef struct {
    uint32_t operation; /* the last that used it */
    uint32_t fence;     /* how many fences came before its last other use */
    int line;           /* of that use */
} Use;

typedef struct WarpMma {
    Warpgroup *group;
    Groups groups;
    uint32_t fences, awaited;
    Use *uses;    /* by slot */
    Stamp *waits; /* by operation, from 0: the last mbarrier wait before the warp issued it */
} WarpMma;

static void describe(const Signal *signal, Report *report)
{
    const Operation *forming = ((const Warpgroup *)signal)->forming;
    if (forming)
        report_add(report, "only %u of 4 warps have issued the wgmma at line %d", forming->issuers,
                   forming->task.origin.instr->line);
}

static WarpMma *state_of(const Step *step)
{
    if (step->warp->mma)
        return step->warp->mma;
    uint32_t first = step->warp->index / GROUP_WARPS * GROUP_WARPS;
    if (first + GROUP_WARPS > step->cta->warp_count)
        step_fail(step, FAULT_ILLEGAL, "the warp is not part of a whole warpgroup");
    Heap *heap = &step->cluster->heap;
    Warpgroup *group = heap_alloc(heap, sizeof *group);
    *group = (Warpgroup){.queue.signal.describe = describe,
                         .agent = cluster_new_agent(step->cluster),
                         .warps = &step->cta->warps[first]};
    for (Warp *warp = group->warps; warp < group->warps + GROUP_WARPS; warp++) {
        warp->mma = heap_alloc(heap, sizeof *warp->mma);
        warp->mma->group = group;
        warp->mma->uses = heap_alloc(heap, step->machine->program->slot_count * sizeof(Use));
    }
    return step->warp->mma;
}

static void complete(Task *task)
{
    const Operation *operation = (const Operation *)task;
    const WgmmaForm *form = task->origin.instr->form;
    const Operand *operands = task->origin.instr->operands;
    Warp *warps = operation->group->warps;
    Access read = task_access(task, ACCESS_READ, operation->group->agent, task->number);
    float *a = matrix_scratch(read.machine);
    float *b = a + (size_t)MAX_K * M;
    float *product = b + (size_t)MAX_K * MAX_N;

    SharedMatrix matrix = matrix_describe(operation->a, form->transposes_a);
    if (!form->a_in_registers)
        matrix_load(&read, task->cta, &matrix, form->a, M, a, M);
    for (size_t i = 0; form->a_in_registers && i < GROUP_WARPS; i++)
        matrix_load_fragment(&warps[i], &operands[MATRIX_A], form->a, WARP_ROWS, a + i * WARP_ROWS,
                             M);
    matrix = matrix_describe(operation->b, form->transposes_b);
    matrix_load(&read, task->cta, &matrix, form->b, form->n, b, form->n);
    shadow_finish(&read);

    for (uint32_t i = 0; form->negates && i < form->k * M; i++)
        a[i] = -a[i];
    memset(product, 0, sizeof *product * M * form->n);
    matrix_multiply(product, form->n, a, b, M, form->n, form->k);
    for (size_t i = 0; i < GROUP_WARPS; i++)
        matrix_add_fragment(&warps[i], &operands[ACCUMULATOR],
                            operation->accumulates ? &operands[ACCUMULATOR] : NULL,
                            product + i * WARP_ROWS * form->n, form->n);
}

static void claim_registers(const Step *step, WarpMma *state, const Operand *vector)
{
    for (uint32_t i = 0; i < vector->count; i++) {
        Use *use = &state->uses[vector->items[i].slot];
        if (!state->fences && !step->machine->lenient)
            step_fail(step, FAULT_RACE, "no wgmma.fence comes before it");
        if (use->fence == state->fences && !step->machine->lenient)
            step_fail(step, FAULT_RACE,
                      "no wgmma.fence lies between it and line %d, "
                      "which uses one of its registers",
                      use->line);
        use->operation = state->groups.latest;
    }
}

static uint64_t descriptor_of(const Step *step, int index)
{
    if (step->operands[index].kind == OPERAND_VECTOR)
        return 0;
    uint64_t descriptor = step_uniform(step, index);
    if (descriptor & ~DESCRIPTOR_FIELDS && !step->machine->lenient)
        step_fail(step, FAULT_ILLEGAL, "the descriptor 0x%016" PRIx64 " has reserved bits set",
                  descriptor);
    return descriptor & DESCRIPTOR_FIELDS;
}

static void run_mma(Step *step)
{
    WarpMma *state = state_of(step);
    Warpgroup *group = state->group;
    Operation **link = &group->forming;
    for (uint32_t number = group->queue.submitted; number < state->groups.latest; number++)
        link = &(*link)->next;
    APPEND(&step->cluster->heap, state->waits, state->groups.latest, step->warp->last_wait);
    claim_registers(step, state, &step->operands[ACCUMULATOR]);
    claim_registers(step, state, &step->operands[MATRIX_A]);

    Operation own = {.group = group,
                     .a = descriptor_of(step, MATRIX_A),
                     .b = descriptor_of(step, MATRIX_B),
                     .accumulates = step_uniform(step, SCALE_D) & 1};
    Operation *operation = *link;
    if (!operation) {
        operation = *link = task_new(step, sizeof own, complete);
        own.task = operation->task;
        *operation = own;
    } else if (operation->task.origin.instr != step->instr || operation->a != own.a ||
               operation->b != own.b || operation->accumulates != own.accumulates) {
        step_fail(step, FAULT_ILLEGAL, "warp %u issued another wgmma or other operands, at line %d",
                  operation->task.origin.warp, operation->task.origin.instr->line);
    } else { /* any of the warps may be the one that reads */
        clock_meet(&operation->task.clock, &step->warp->clock);
        warp_tick(step->warp);
    }
    if (++operation->issuers == GROUP_WARPS) {
        group->forming = operation->next;
        task_submit(&operation->task, &group->queue);
    }
}

static void run_fence(Step *step)
{
    state_of(step)->fences++;
}

static void run_commit(Step *step)
{
    groups_commit(&state_of(step)->groups);
}

/* Blocks the step unless the operation is complete. */
static bool is_complete(Step *step, uint32_t operation)
{
    const Signal *signal = &step->warp->mma->group->queue.signal;
    if (signal->changes < operation)
        step_block(step, signal);
    return !step->stay;
}

static void run_wait(Step *step)
{
    WarpMma *state = state_of(step);
    uint32_t awaited = groups_awaited(&state->groups, step->operands[0].value);
    if (awaited > state->awaited && is_complete(step, awaited)) {
        state->awaited = awaited;
        clock_learn(&step->warp->clock, state->group->agent, awaited);
        /* The operation could not have started if any warp were still at an earlier wait. */
        for (int i = 0; i < GROUP_WARPS; i++) {
            Stamp wait = state->group->warps[i].mma->waits[awaited - 1];
            clock_learn(&step->warp->clock, wait.agent, wait.time);
        }
    }
}

/* Checks the step's fragments against the wgmmas in flight. */
static bool registers_are_free(Step *step)
{
    WarpMma *state = step->warp->mma;
    for (uint32_t i = 0; state && i < step->instr->fragment_count; i++) {
        Use *use = &state->uses[step->instr->fragments[i]];
        if (use->operation > state->awaited && !step->machine->lenient)
            step_fail(step, FAULT_RACE,
                      "it uses a register of a wgmma that may still be running; "
                      "wgmma.commit_group and wgmma.wait_group must come first");
        if (!is_complete(step, use->operation))
            return false;
        use->fence = state->fences;
        use->line = step->instr->line;
    }
    return true;
}

/* The PTX is legal, but CUDA 12.8 to 13.0 drop the copy, so that wgmma reads its source. */
static bool copy_is_tolerated(Step *step)
{
    if (!step->machine->lenient)
        step_fail(step, FAULT_ILLEGAL,
                  "it copies a register into wgmma's A, which ptxas 12.8 to 13.0 miscompile; "
                  "let arithmetic write it");
    return registers_are_free(step);
}

static bool copies_register(const Instr *instr)
{
    return !strncmp(instr->opcode, "mov.", 4) && instr->operands[1].kind != OPERAND_CONSTANT;
}

/* `roles` has, for each slot, a bit for each operand of wgmma that it is part of. */
static void note_fragment(Heap *heap, Instr *instr, const Operand *operand, bool is_first,
                          const uint8_t *roles)
{
    if (operand->kind != OPERAND_REGISTER || !roles[operand->slot])
        return;
    APPEND(heap, instr->fragments, instr->fragment_count, operand->slot);
    if (is_first && roles[operand->slot] >> MATRIX_A && copies_register(instr))
        instr->admits = copy_is_tolerated;
    else if (instr->admits != copy_is_tolerated)
        instr->admits = registers_are_free;
}

void wgmma_mark_fragments(Heap *heap, Program *program)
{
    uint8_t *roles = heap_alloc(heap, program->slot_count);
    Instr *end = program->code + program->length;
    for (const Instr *instr = program->code; instr < end; instr++)
        for (int i = ACCUMULATOR; instr->run == run_mma && i <= MATRIX_A; i++)
            for (uint32_t j = 0; j < instr->operands[i].count; j++)
                roles[instr->operands[i].items[j].slot] |= 1 << i;
    roles[SINK_SLOT] = 0;
    for (Instr *instr = program->code; instr < end; instr++)
        for (uint32_t i = 0; instr->run != run_mma && i < instr->operand_count; i++) {
            note_fragment(heap, instr, &instr->operands[i], i == 0, roles);
            for (uint32_t j = 0; j < instr->operands[i].count; j++)
                note_fragment(heap, instr, &instr->operands[i].items[j], i == 0, roles);
        }
    heap_free(roles);
}

static void decode_common(Decoder *decoder, void (*run)(Step *step))
{
    if (decoder->target.sm != 90 || decoder->target.suffix != 'a')
        decode_fail(decoder, "it needs the target sm_90a");
    decode_aligned(decoder);
    decoder->instr->run = run;
}

static void decode_shape(Decoder *decoder, WgmmaForm *form)
{
    const char *shape = decode_prefixed(decoder, "m64n");
    char *rest = NULL;
    unsigned long n = shape ? strtoul(shape, &rest, 10) : 0;
    form->k = 256U / type_info[form->a].bits;
    if (n == 0 || n > MAX_N || n % 8 || *rest != 'k' || strtoul(rest + 1, &rest, 10) != form->k ||
        *rest)
        decode_fail(decoder, "the shape must be m64nNk%u, with N a multiple of 8 up to 256",
                    form->k);
    form->n = (uint32_t)n;
}

/* Whether an immediate operand is `set` rather than `unset`, the only two that it may be. */
static bool decode_switch(const Decoder *decoder, int index, int64_t unset, int64_t set)
{
    int64_t value = (int64_t)decoder->instr->operands[index].value;
    if (value != unset && value != set)
        decode_fail(decoder, "operand %d must be %" PRId64 " or %" PRId64, index + 1, unset, set);
    return value == set;
}

static void decode_mma(Decoder *decoder)
{
    const Instr *instr = decoder->instr;
    WgmmaForm *form = decode_form(decoder, sizeof *form);
    decode_common(decoder, run_mma);
    decode_type(decoder, ONLY(F32));
    form->a = decode_type(decoder, MATRIX_TYPES);
    form->b = decode_type(decoder, matrix_partners(form->a));
    decode_shape(decoder, form);

    bool can_transpose = type_info[form->a].bits == 16;
    form->a_in_registers =
        instr->operand_count > MATRIX_A && instr->operands[MATRIX_A].kind == OPERAND_VECTOR;
    if (form->a_in_registers)
        decode_operands(decoder, can_transpose ? "DSssiii" : "DSssii");
    else
        decode_operands(decoder, can_transpose ? "Dsssiiii" : "Dsssii");
    decode_length(decoder, ACCUMULATOR, form->n / 2);
    decode_length(decoder, MATRIX_A, form->a_in_registers ? 4 : 0);
    form->negates =
        decode_switch(decoder, SCALE_A, 1, -1) != decode_switch(decoder, SCALE_B, 1, -1);
    form->transposes_a =
        can_transpose && !form->a_in_registers && decode_switch(decoder, TRANSPOSES, 0, 1);
    form->transposes_b =
        can_transpose && decode_switch(decoder, (int)instr->operand_count - 1, 0, 1);
}

static void decode_plain(Decoder *decoder)
{
    decode_common(decoder, decoder->variant ? run_commit : run_fence);
    decode_operands(decoder, "");
}

static void decode_wait(Decoder *decoder)
{
    decode_common(decoder, run_wait);
    groups_decode_wait(decoder);
}

const Opcode wgmma_opcodes[] = {
    {"wgmma.mma_async", decode_mma, 90, 0},
    {"wgmma.fence", decode_plain, 90, false},
    {"wgmma.commit_group", decode_plain, 90, true},
    {"wgmma.wait_group", decode_wait, 90, 0},
    {0},
};
