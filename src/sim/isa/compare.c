/* Comparison and selection. */
#include "src/sim/isa/alu.h"

#include <math.h>

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
enum { COMBINE_NOT = -1, COMBINE_AND, COMBINE_OR, COMBINE_XOR };

typedef struct {
    Alu alu; /* `operation` is the set of outcomes for which the test holds */
    int combine;
} Comparison;

static int compare(const Alu *alu, uint64_t a, uint64_t b)
{
    if (type_is_float(alu->type)) {
        double x = real_read(alu, alu->type, a);
        double y = real_read(alu, alu->type, b);
        return x < y ? LESS : x == y ? EQUAL : x > y ? GREATER : UNORDERED;
    }
    uint64_t bias = (uint64_t)type_is_signed(alu->type) << 63;
    uint64_t x = type_extend(alu->type, a) ^ bias;
    uint64_t y = type_extend(alu->type, b) ^ bias;
    return x < y ? LESS : x == y ? EQUAL : GREATER;
}

static bool combined(int combine, bool a, bool b)
{
    return combine == COMBINE_AND ? a && b : combine == COMBINE_OR ? a || b : a != b;
}

static void run_setp(Step *step)
{
    const Comparison *form = step->instr->form;
    const Operand *targets = &step->operands[0];
    const uint64_t *a = step_source(step, &step->operands[1]);
    const uint64_t *b = step_source(step, &step->operands[2]);
    FOR_LANES(lane, step->lanes) {
        bool holds = compare(&form->alu, a[lane], b[lane]) & form->alu.operation;
        bool other = form->combine != COMBINE_NOT && step_value(step, 3, lane) & 1;
        for (uint32_t i = 0; i < targets->count; i++)
            step_target(step, &targets->items[i])[lane] =
                combined(form->combine, holds != i, other);
    }
}

static void decode_setp(Decoder *decoder)
{
    enum { INTEGER_TESTS = 10 };
    static const int outcomes[] = {
        EQUAL,
        LESS | GREATER,
        LESS,
        LESS | EQUAL,
        GREATER,
        GREATER | EQUAL,
        LESS,
        LESS | EQUAL,
        GREATER,
        GREATER | EQUAL,
        UNORDERED | EQUAL,
        UNORDERED | LESS | GREATER,
        UNORDERED | LESS,
        UNORDERED | LESS | EQUAL,
        UNORDERED | GREATER,
        UNORDERED | GREATER | EQUAL,
        LESS | EQUAL | GREATER,
        UNORDERED,
    };
    Comparison *form = decode_form(decoder, sizeof *form);
    int test = decode_required_choice(
        decoder, "eq|ne|lt|le|gt|ge|lo|ls|hi|hs|equ|neu|ltu|leu|gtu|geu|num|nan");
    TypeSet types = ONLY(F16) | ONLY(BF16) | ONLY(F32) | ONLY(F64);
    decoder->instr->type = decode_type(decoder, test < INTEGER_TESTS ? types | WORD_TYPES : types);
    form->alu = (Alu){.type = decoder->instr->type,
                      .source = decoder->instr->type,
                      .operation = outcomes[test],
                      .flush = decode_flag(decoder, "ftz")};
    form->combine = decode_choice(decoder, "and|or|xor");
    decode_operands(decoder, form->combine == COMBINE_NOT ? "pss" : "psss");
    decoder->instr->run = run_setp;
}

ALU_FUNCTION(select_by_predicate)
{
    return c & 1 ? a : b;
}

static void decode_selp(Decoder *decoder)
{
    alu_decode(decoder, WORD_TYPES, "dsss", select_by_predicate);
}

ALU_FUNCTION(has_class)
{
    double value = number_decode(alu->type, a);
    int class = alu->type == TYPE_F32 ? fpclassify((float)value) : fpclassify(value);
    return alu->operation >> class & 1;
}

static void decode_testp(Decoder *decoder)
{
    enum { NORMAL = 1 << FP_NORMAL | 1 << FP_ZERO, FINITE = NORMAL | 1 << FP_SUBNORMAL };
    static const int classes[] = {FINITE,      1 << FP_INFINITE, FINITE | 1 << FP_INFINITE,
                                  1 << FP_NAN, NORMAL,           1 << FP_SUBNORMAL};
    int test =
        decode_required_choice(decoder, "finite|infinite|number|notanumber|normal|subnormal");
    alu_decode(decoder, ONLY(F32) | ONLY(F64), "ds", has_class)->operation = classes[test];
}

const Opcode compare_opcodes[] = {
    {"setp", decode_setp, 0, 0},
    {"selp", decode_selp, 0, 0},
    {"testp", decode_testp, 0, 0},
    {0},
};
