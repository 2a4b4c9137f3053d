/* What a tcgen05.mma asks for: its modifiers, its operands and its descriptors, all checked. */
#include "src/sim/tensor_core5/tcgen05.h"

typedef enum { KIND_F16, KIND_F8F6F4, KIND_MXF8F6F4, KIND_MXF4, KIND_MXF4NVF4 } Kind;

/* The types that are left out exist on the hardware, but the simulator lacks them. */
static const struct {
    const char *name;
    uint32_t k;
    Type types[8];     /* by their code in the instruction descriptor */
    uint32_t reserved; /* bits there that must be clear; sparsity counts among them */
} kinds[] = {
    {"f16", 16, {TYPE_F16, TYPE_BF16}, 0xe080004f},
    {"f8f6f4", 32, {TYPE_E4M3, TYPE_E5M2}, 0xe080004f},
    {"mxf8f6f4", 32, {TYPE_E4M3, TYPE_E5M2}, 0x8700004f},
    {"mxf4", 64, {TYPE_NONE, TYPE_E2M1}, 0x8701804f},
    {"mxf4nvf4", 64, {TYPE_NONE, TYPE_E2M1}, 0x8701804f},
};

/* The operands. */
enum { ACCUMULATOR, A_MATRIX, B_MATRIX, DESCRIPTOR, A_SCALES, B_SCALES, LANE_MASK = A_SCALES };

typedef struct {
    GroupForm base;
    Kind kind;
    uint32_t scales;
    bool has_lane_mask, a_in_tensor_memory;
} MmaForm;

static uint32_t field(uint32_t descriptor, unsigned first, unsigned bits)
{
    return (uint32_t)low_bits(descriptor >> first, bits);
}

static void require(const Step *step, uint32_t descriptor, bool condition, const char *rule)
{
    if (!condition)
        step_fail(step, FAULT_ILLEGAL, "instruction descriptor %#010x: %s", descriptor, rule);
}

static void read_shape(const Step *step, uint32_t descriptor, Mma *mma)
{
    const MmaForm *form = step->instr->form;
    uint32_t group = form->base.group;
    mma->m = field(descriptor, 24, 5) << 4;
    mma->n = field(descriptor, 17, 6) << 3;
    mma->k = kinds[form->kind].k;
    require(step, descriptor, mma->m == 64 * group || mma->m == 128 * group,
            "M must be 64 or 128 for each CTA of the group");
    require(step, descriptor, mma->n > 0 && mma->n <= 256 && mma->n % (8 * group) == 0,
            "N must be at most 256, and a multiple of 8 for each CTA of the group");
    bool transposes_bytes = mma->b.matrix.mn_major && form->kind != KIND_F16;
    require(step, descriptor, !transposes_bytes || mma->n % (16 * group) == 0,
            "an 8-bit N-major B needs N to be a multiple of 16 for each CTA of the group");
    uint32_t lane = mma->accumulator >> 16;
    if (lane != 0 && !(lane == BAND_LANES && mma->m == 64))
        step_fail(step, FAULT_ADDRESS, "an accumulator with M=%u cannot start at lane %u", mma->m,
                  lane);
}

static uint32_t read_operand_column(const Step *step, uint32_t lane, uint32_t descriptor)
{
    const MmaForm *form = step->instr->form;
    uint32_t address = (uint32_t)step_value(step, A_MATRIX, lane);
    require(step, descriptor, !field(descriptor, 15, 1), "an A in tensor memory is K-major");
    require(step, descriptor,
            form->kind == KIND_F16 &&
                field(descriptor, 24, 5) << 4 == TENSOR_LANES * form->base.group,
            "the simulator takes A from tensor memory only as 128 rows of 16 bits");
    if (address >= TENSOR_COLUMNS)
        step_fail(step, FAULT_ADDRESS, "an A at %#x is not in lane 0", address);
    return address;
}

/* Side 0 is A and side 1 is B. */
static Factor read_factor(const Step *step, uint32_t lane, uint32_t descriptor, unsigned side)
{
    const MmaForm *form = step->instr->form;
    bool mn_major = field(descriptor, 15 + side, 1);
    Factor factor = {
        .type = kinds[form->kind].types[field(descriptor, 7 + 3 * side, 3)],
        .in_tensor_memory = side == 0 && form->a_in_tensor_memory,
    };
    if (factor.in_tensor_memory)
        factor.column = read_operand_column(step, lane, descriptor);
    else
        factor.matrix = pipe_shared_matrix(step, A_MATRIX + (int)side, lane, mn_major);
    require(step, descriptor, factor.type != TYPE_NONE,
            "an input type is not one that the simulator has for this .kind");
    if (!form->scales)
        return factor;

    factor.scale_byte = field(descriptor, side ? 4 : 29, 2);
    require(step, descriptor, factor.scale_byte % form->scales == 0,
            "a scale id must be a multiple of the number of scales in a row");
    /* CUTLASS leaves the scale id in the address's top two bits. */
    unsigned bits = step->machine->lenient ? 30 : 32;
    factor.scale_column = (uint32_t)low_bits(step_value(step, A_SCALES + (int)side, lane), bits);
    if (factor.scale_column >= TENSOR_COLUMNS || factor.scale_column % 2 != 0)
        step_fail(step, FAULT_ADDRESS, "scales at %#x are not at an even column of lane 0",
                  factor.scale_column);
    return factor;
}

static void check_lane_mask(const Step *step, uint32_t lane)
{
    const Operand *mask = &step->operands[LANE_MASK];
    for (uint32_t i = 0; i < mask->count; i++)
        if (step_source(step, &mask->items[i])[lane])
            step_fail(step, FAULT_ILLEGAL, "the simulator lacks disabled output lanes");
}

static Mma read_mma(const Step *step, uint32_t lane)
{
    const MmaForm *form = step->instr->form;
    uint32_t descriptor = (uint32_t)step_value(step, DESCRIPTOR, lane);
    require(step, descriptor, !(descriptor & kinds[form->kind].reserved),
            "a bit is set that is reserved for this .kind, or asks for sparsity or K=96");
    Mma mma = {
        .accumulator = (uint32_t)step_value(step, ACCUMULATOR, lane),
        .accumulate = step_value(step, (int)step->instr->operand_count - 1, lane),
        .negate = field(descriptor, 13, 1) != field(descriptor, 14, 1),
        .scales = form->scales,
    };
    mma.a = read_factor(step, lane, descriptor, 0);
    mma.b = read_factor(step, lane, descriptor, 1);
    read_shape(step, descriptor, &mma);
    if (form->scales) {
        mma.scale_type = field(descriptor, 23, 1) ? TYPE_UE8M0 : TYPE_UE4M3;
        require(step, descriptor, mma.scale_type == TYPE_UE8M0 || form->scales == 4,
                "ue4m3 scales need blocks of 16");
    } else {
        require(step, descriptor, field(descriptor, 4, 2) == 1,
                "the simulator accumulates only in f32");
    }
    require(step, descriptor, form->kind != KIND_F16 || mma.a.type == mma.b.type,
            "f16 and bf16 do not mix");
    if (form->has_lane_mask)
        check_lane_mask(step, lane);
    return mma;
}

static void note_factor(const Mma *mma, char side, const Factor *factor, const char *kind)
{
    census_note("mma.kind::%s: %c is %s", kind, side, type_info[factor->type].name);
    if (factor->in_tensor_memory)
        census_note("mma: A in tensor memory, from column %u of 8", factor->column % 8);
    else
        census_note("mma: %c of %u bits, %s-major, %u-byte swizzle, base offset %u", side,
                    256 / mma->k, factor->matrix.mn_major ? "MN" : "K", factor->matrix.span,
                    factor->matrix.base_offset);
    if (!mma->scales)
        return;
    census_note("mma.kind::%s: %c has %s scales from byte %u", kind, side,
                type_info[mma->scale_type].name, factor->scale_byte);
    census_note("mma: %c's scales start at column %u of 4", side, factor->scale_column % 4);
}

static void run_mma(Step *step)
{
    const MmaForm *form = step->instr->form;
    FOR_LANES(lane, step->lanes) {
        Mma mma = read_mma(step, lane);
        mma_submit(step, lane, &mma);
        if (!census_is_open())
            continue;
        census_note("mma.cta_group::%u: M=%u from lane %u%s%s", form->base.group, mma.m,
                    mma.accumulator >> 16, mma.scales ? ", scaled" : "",
                    mma.negate ? ", negated" : "");
        note_factor(&mma, 'A', &mma.a, kinds[form->kind].name);
        note_factor(&mma, 'B', &mma.b, kinds[form->kind].name);
    }
}

/* How many scales each row of an operand has. */
static uint32_t decode_scales(Decoder *decoder, Kind kind)
{
    enum { UNSAID = -1, BLOCK32 = 3, BLOCK16 };
    decode_require(decoder, "block_scale");
    int size = decode_choice(decoder, "scale_vec::1X|scale_vec::2X|scale_vec::4X|block32|block16");
    uint32_t block = 32;
    if (size == BLOCK16)
        block = 16;
    else if (size != UNSAID && size != BLOCK32)
        block = kinds[kind].k >> size;
    bool valid = kind == KIND_MXF4NVF4 ? size != UNSAID && block <= 32 : block == 32;
    if (!valid)
        decode_fail(decoder, "the size of its scale vector does not fit its .kind");
    return kinds[kind].k / block;
}

void tensor_decode_mma(Decoder *decoder)
{
    MmaForm *form = tensor_decode_group(decoder, sizeof *form);
    form->kind = decode_required_choice(
        decoder, "kind::f16|kind::f8f6f4|kind::mxf8f6f4|kind::mxf4|kind::mxf4nvf4");
    /* Reusing A from the collector is only ever permitted, so A is read every time. */
    decode_choice(decoder, "collector::a::fill|collector::a::use|collector::a::lastuse|"
                           "collector::a::discard");
    decoder->instr->type = TYPE_B64;
    if (form->kind >= KIND_MXF8F6F4) {
        form->scales = decode_scales(decoder, form->kind);
        decode_operands(decoder, "asssaas");
    } else {
        form->has_lane_mask = decoder->instr->operand_count > LANE_MASK + 1;
        static const char *const patterns[2][2] = {{"assss", "asssSs"}, {"aasss", "aassSs"}};
        form->a_in_tensor_memory = decoder->instr->operand_count > A_MATRIX &&
                                   decoder->instr->operands[A_MATRIX].kind == OPERAND_ADDRESS;
        decode_operands(decoder, patterns[form->a_in_tensor_memory][form->has_lane_mask]);
        if (form->has_lane_mask)
            decode_length(decoder, LANE_MASK, 4 * form->base.group);
    }
    decoder->instr->run = run_mma;
}
