#include "src/sim/isa/alu.h"

enum { MAX_SOURCES = 4 };

static void run_alu(Step *step)
{
    static const Row zeros;
    const Alu *alu = step->instr->form;
    const uint64_t *rows[MAX_SOURCES] = {zeros, zeros, zeros, zeros};
    uint64_t flips[MAX_SOURCES] = {0};
    for (uint32_t i = 1; i < step->instr->operand_count; i++) {
        rows[i - 1] = step_source(step, &step->operands[i]);
        flips[i - 1] = step->operands[i].negated;
    }
    uint64_t *target = step_target(step, &step->operands[0]);
    uint64_t mask = low_bits(UINT64_MAX, step->operands[0].bits);
    FOR_LANES(lane, step->lanes)
        target[lane] = mask & alu->function(alu, rows[0][lane] ^ flips[0], rows[1][lane] ^ flips[1],
                                            rows[2][lane] ^ flips[2], rows[3][lane]);
}

Alu *alu_decode(Decoder *decoder, TypeSet types, const char *pattern, AluFunction *function)
{
    Alu *alu = decode_form(decoder, sizeof *alu);
    alu->function = function;
    alu->operation = decoder->variant;
    alu->type = alu->source = decoder->instr->type = decode_type(decoder, types);
    decode_operands(decoder, pattern);
    decoder->instr->run = run_alu;
    return alu;
}
