/* Loads and stores between tensor memory and registers, their waits, and the fences. */
#include "src/sim/tensor_core5/tcgen05.h"

typedef enum { SHAPE_32X32, SHAPE_16X64, SHAPE_16X128, SHAPE_16X256, SHAPE_16X32X2 } Shape;

static const struct {
    uint32_t lanes, columns, registers; /* of .x1 */
} shapes[] = {{32, 1, 1}, {16, 2, 1}, {16, 4, 2}, {16, 8, 4}, {16, 1, 1}};

enum { MAX_REGISTERS = 128 };

typedef struct {
    bool store;
    Shape shape;
    uint32_t repeats;
    uint32_t half_offset; /* columns from the first 16x32b to the second */
    int address, vector;  /* which operands they are */
} TransferForm;

typedef struct {
    uint32_t lane, column;
} Word;

/* Where thread t's register i lies, from the instruction's address. */
static Word word_of(const TransferForm *form, uint32_t t, uint32_t i)
{
    switch (form->shape) {
    case SHAPE_32X32:
        return (Word){t, i};
    case SHAPE_16X64:
        return (Word){t / 4 + 8 * (t % 2), 2 * i + t / 2 % 2};
    case SHAPE_16X128:
        return (Word){t / 4 + 8 * (i % 2), 4 * (i / 2) + t % 4};
    case SHAPE_16X256:
        return (Word){t / 4 + 8 * (i / 2 % 2), 8 * (i / 4) + 2 * (t % 4) + i % 2};
    default:
        return (Word){t % 16, i + t / 16 * form->half_offset};
    }
}

/* Lenient mode supplies the fences that other producers leave out. */
const Clock *tensor_order(const Step *step)
{
    TensorWarp *warp = tensor_warp(step);
    if (step->machine->lenient)
        clock_join(&warp->ordered, &step->warp->clock);
    return &warp->ordered;
}

static void check_access(const Step *step, Region region)
{
    const TransferForm *form = step->instr->form;
    uint32_t first = step->warp->index % 4 * QUARTER_LANES;
    if (region.lane < first || region.lane + region.lanes > first + QUARTER_LANES)
        step_fail(step, FAULT_ADDRESS,
                  "lanes %u to %u of tensor memory are not this warp's %u to %u", region.lane,
                  region.lane + region.lanes - 1, first, first + QUARTER_LANES - 1);

    TensorWarp *warp = tensor_warp(step);
    Transfers *transfers = form->store ? &warp->stores : &warp->loads;
    if (!transfers->issued++)
        transfers->agent = cluster_new_agent(step->cluster);
    Stamp stamp = {step->cluster->number, transfers->agent, transfers->issued};
    Access access = tensor_access(step->machine, step_origin(step), tensor_order(step), stamp,
                                  form->store ? ACCESS_WRITE : ACCESS_READ);
    for (int half = 0; half < (form->half_offset ? 2 : 1); half++) {
        tensor_touch(&access, step->cta, region);
        if (!form->store)
            tensor_require_written(&access, step->cta, region);
        region.column += form->half_offset;
    }
    shadow_finish(&access);
}

static void run_transfer(Step *step)
{
    const TransferForm *form = step->instr->form;
    if (step->lanes != ALL_LANES)
        step_fail(step, FAULT_ILLEGAL, "it needs all 32 threads of the warp");
    Region region = tensor_region(step_uniform(step, form->address), shapes[form->shape].lanes,
                                  shapes[form->shape].columns * form->repeats);
    check_access(step, region);

    const Operand *vector = &step->operands[form->vector];
    for (uint32_t i = 0; i < vector->count; i++) {
        for (uint32_t t = 0; t < WARP_SIZE; t++) {
            Word at = word_of(form, t, i);
            float *word =
                &step->cta->tensor->words[region.lane + at.lane][region.column + at.column];
            if (form->store)
                *word = float_from_bits(step_source(step, &vector->items[i])[t]);
            else
                step_target(step, &vector->items[i])[t] = float_bits(*word);
        }
    }
}

void tensor_decode_transfer(Decoder *decoder)
{
    tensor_check_target(decoder);
    TransferForm *form = decode_form(decoder, sizeof *form);
    form->store = decoder->variant == TENSOR_STORE;
    decode_aligned(decoder);
    form->shape = decode_required_choice(decoder, "32x32b|16x64b|16x128b|16x256b|16x32bx2");
    form->repeats = 1U << decode_required_choice(decoder, "x1|x2|x4|x8|x16|x32|x64|x128");
    decoder->instr->type = decode_type(decoder, ONLY(B32));

    bool split = form->shape == SHAPE_16X32X2;
    if (form->store) {
        decode_operands(decoder, split ? "aiS" : "aS");
        form->vector = 1 + split;
    } else {
        decode_operands(decoder, split ? "Dai" : "Da");
        form->address = 1;
    }
    uint64_t half_offset = split ? decoder->instr->operands[form->address + 1].value : 0;
    uint32_t registers = shapes[form->shape].registers * form->repeats;
    if (registers > MAX_REGISTERS || half_offset >= TENSOR_COLUMNS)
        decode_fail(decoder, "it reaches too far");
    form->half_offset = (uint32_t)half_offset;
    decode_length(decoder, form->vector, registers);
    decoder->instr->run = run_transfer;
}

static void learn_awaited(Clock *clock, const Transfers *transfers)
{
    if (transfers->awaited)
        clock_learn(clock, transfers->agent, transfers->awaited);
}

static void run_fence_before(Step *step)
{
    const TensorWarp *warp = tensor_warp(step);
    learn_awaited(&step->warp->clock, &warp->loads);
    learn_awaited(&step->warp->clock, &warp->stores);
}

static void run_fence_after(Step *step)
{
    clock_join(&tensor_warp(step)->ordered, &step->warp->clock);
}

static void await(Step *step, Transfers *transfers)
{
    transfers->awaited = transfers->issued;
    learn_awaited(&step->warp->tensor->ordered, transfers);
    if (step->machine->lenient)
        run_fence_before(step);
}

static void run_wait_loads(Step *step)
{
    await(step, &tensor_warp(step)->loads);
}

static void run_wait_stores(Step *step)
{
    await(step, &tensor_warp(step)->stores);
}

void tensor_decode_wait(Decoder *decoder)
{
    tensor_check_target(decoder);
    decode_aligned(decoder);
    decode_operands(decoder, "");
    decoder->instr->run = decoder->variant == TENSOR_LOAD ? run_wait_loads : run_wait_stores;
}

void tensor_decode_fence(Decoder *decoder)
{
    tensor_check_target(decoder);
    decode_operands(decoder, "");
    decoder->instr->run = decoder->variant == FENCE_BEFORE ? run_fence_before : run_fence_after;
}
