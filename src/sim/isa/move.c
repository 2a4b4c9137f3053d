/* Moves between registers, and arithmetic on addresses. */
#include "src/sim/core/memory.h"
#include "src/sim/isa/alu.h"

ALU_FUNCTION(copy)
{
    return a;
}

/* Joins the sources, lowest first, and cuts the whole into the targets. */
static void run_repack(Step *step)
{
    const Operand *to = &step->operands[0];
    const Operand *from = &step->operands[1];
    size_t bytes = type_info[step->instr->type].bits / 8;
    FOR_LANES(lane, step->lanes) {
        uint8_t whole[16];
        step_pack(step, from, lane, bytes / from->count, whole);
        step_unpack(step, to, lane, bytes / to->count, false, whole);
    }
}

static void decode_mov(Decoder *decoder)
{
    Instr *instr = decoder->instr;
    bool vector = false;
    for (uint32_t i = 0; i < instr->operand_count; i++)
        vector |= instr->operands[i].kind == OPERAND_VECTOR;
    if (!vector && decode_peek_type(decoder) != TYPE_B128) {
        alu_decode(decoder, WORD_TYPES | ONLY(PRED), "ds", copy);
        return;
    }
    instr->type = decode_type(decoder, BIT_TYPES | ONLY(B128));
    decode_operands(decoder, "DS");
    for (int i = 0; i < 2; i++) {
        if (instr->type == TYPE_B128 && instr->operands[i].count == 1)
            decode_halves(decoder, i);
        uint32_t count = instr->operands[i].count;
        if (count == 3 || count > 4 || count * 8 > type_info[instr->type].bits)
            decode_fail(decoder, "the type cannot be cut into %u parts", count);
    }
    instr->run = run_repack;
}

ALU_FUNCTION(to_generic)
{
    return a + memory_window(alu->operation);
}

ALU_FUNCTION(from_generic)
{
    return a - memory_window(alu->operation);
}

static Space decode_required_space(Decoder *decoder)
{
    Space space = decode_space(decoder);
    if (space == SPACE_GENERIC)
        decode_fail(decoder, "a state space is missing");
    return space;
}

static void decode_cvta(Decoder *decoder)
{
    Alu *alu = alu_decode(decoder, ONLY(U64), "ds",
                          decode_flag(decoder, "to") ? from_generic : to_generic);
    alu->operation = (int)decode_required_space(decoder);
}

static void run_isspacep(Step *step)
{
    Space wanted = *(const Space *)step->instr->form;
    FOR_LANES(lane, step->lanes) {
        uint64_t address = step_value(step, 1, lane);
        Space space = memory_space_of(address);
        bool own = space == SPACE_CLUSTER && (uint32_t)address >> RANK_SHIFT == step->cta->rank;
        step_target(step, &step->operands[0])[lane] =
            wanted == SPACE_SHARED ? own : space == wanted;
    }
}

static void decode_isspacep(Decoder *decoder)
{
    Space *space = decode_form(decoder, sizeof *space);
    *space = decode_required_space(decoder);
    decode_operands(decoder, "ds");
    decoder->instr->run = run_isspacep;
}

/* A rank outside the cluster is caught when the address is used. */
ALU_FUNCTION(with_rank)
{
    return (a & ~(uint64_t)(UINT32_MAX & ~OFFSET_MASK)) | (uint32_t)(b << RANK_SHIFT);
}

ALU_FUNCTION(rank_of)
{
    return (uint32_t)a >> RANK_SHIFT;
}

static void decode_rank(Decoder *decoder)
{
    decode_flag(decoder, "shared::cluster");
    alu_decode(decoder, ONLY(U32) | ONLY(U64), decoder->variant ? "dss" : "ds",
               decoder->variant ? with_rank : rank_of);
}

/* There is no cache, so any value will do. */
ALU_FUNCTION(cache_policy)
{
    return 0;
}

static void decode_createpolicy(Decoder *decoder)
{
    bool range = decode_required_choice(decoder, "fractional|range");
    if (range)
        decode_flag(decoder, "global");
    decode_require(decoder, "L2::evict_last|L2::evict_normal|L2::evict_first|L2::evict_unchanged");
    decode_flag(decoder, "L2::evict_first|L2::evict_unchanged");
    alu_decode(decoder, ONLY(B64), range ? "dass" : "d?s", cache_policy);
}

const Opcode move_opcodes[] = {
    {"mov", decode_mov, 0, 0},
    {"cvta", decode_cvta, 0, 0},
    {"isspacep", decode_isspacep, 0, 0},
    {"mapa", decode_rank, 90, true},
    {"getctarank", decode_rank, 90, false},
    {"createpolicy", decode_createpolicy, 80, 0},
    {0},
};
