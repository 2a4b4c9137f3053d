/* cvt. */
#include "src/sim/isa/alu.h"

#include <math.h>

#define WHOLE_TYPES (INTEGER_TYPES | ONLY(U8) | ONLY(S8))
#define SCALAR_FLOATS (ONLY(F16) | ONLY(BF16) | ONLY(F32) | ONLY(F64))
#define NARROW_PAIRS (ONLY(E4M3X2) | ONLY(E5M2X2) | ONLY(E2M3X2) | ONLY(E3M2X2) | ONLY(E2M1X2))
#define PAIRS (NARROW_PAIRS | ONLY(UE8M0X2) | ONLY(F16X2) | ONLY(BF16X2))

static uint64_t largest(Type type)
{
    return low_bits(UINT64_MAX, type_info[type].bits - type_is_signed(type));
}

static int64_t smallest(Type type)
{
    return type_is_signed(type) ? (int64_t)~largest(type) : 0;
}

ALU_FUNCTION(integer_to_integer)
{
    uint64_t value = type_extend(alu->source, a);
    bool negative = type_is_signed(alu->source) && value >> 63;
    if (alu->saturate && negative && (int64_t)value < smallest(alu->type))
        return (uint64_t)smallest(alu->type);
    if (alu->saturate && !negative && value > largest(alu->type))
        return largest(alu->type);
    return type_extend(alu->type, value);
}

ALU_FUNCTION(integer_to_float)
{
    uint64_t value = type_extend(alu->source, a);
    uint64_t top = value >> 32;
    double high = 0x1p32 * (type_is_signed(alu->source) ? (double)(int32_t)top : (double)top);
    double low = (uint32_t)value;
    return real_write(alu, alu->type, alu->type == TYPE_F64 ? high + low : real_sum(high, low));
}

static double whole(double value, Rounding rounding)
{
    static double (*const round_to[])(double) = {nearbyint, trunc, floor, ceil};
    return round_to[rounding](value);
}

ALU_FUNCTION(float_to_integer)
{
    unsigned bits = type_info[alu->type].bits;
    double value = whole(real_read(alu, alu->source, a), alu->rounding);
    if (isnan(value) && (alu->source == TYPE_F64 || bits == 64))
        return type_extend(alu->type, (uint64_t)1 << (bits - 1));
    if (isnan(value))
        return 0;
    if (value >= (double)largest(alu->type))
        return largest(alu->type);
    if (value <= (double)smallest(alu->type))
        return (uint64_t)smallest(alu->type);
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

ALU_FUNCTION(float_to_float)
{
    double value = real_read(alu, alu->source, a);
    return real_write(alu, alu->type, alu->to_integer ? whole(value, alu->rounding) : value);
}

/* From a pair, or from two scalars of which the first is the upper. */
ALU_FUNCTION(to_pair)
{
    Type half = type_info[alu->type].half;
    Type source = type_info[alu->source].half;
    uint64_t upper = source ? a >> type_info[source].bits : a;
    uint64_t lower = source ? a : b;
    source = source ? source : alu->source;
    return real_write(alu, half, real_read(alu, source, upper)) << type_info[half].bits |
           real_write(alu, half, real_read(alu, source, lower));
}

static AluFunction *function_for(const Alu *alu)
{
    if (type_in(alu->type, PAIRS))
        return to_pair;
    if (type_is_float(alu->type))
        return type_is_float(alu->source) ? float_to_float : integer_to_float;
    return type_is_float(alu->source) ? float_to_integer : integer_to_integer;
}

static void decode_cvt_rounding(Decoder *decoder, Alu *alu)
{
    const TypeInfo *to = &type_info[alu->type];
    const TypeInfo *from = &type_info[alu->source];
    const char *real = alu->type == TYPE_F64 ? "rn" : "rn|rz|rm|rp|rna";
    int rounding = -1;
    if (alu->function == float_to_integer) {
        rounding = decode_required_choice(decoder, "rni|rzi|rmi|rpi");
    } else if (alu->function == float_to_float && to == from) {
        rounding = decode_choice(decoder, "rni|rzi|rmi|rpi");
        alu->to_integer = rounding >= 0;
    } else if (alu->function == float_to_float && to->bits >= from->bits &&
               alu->type != TYPE_TF32) {
        rounding = decode_choice(decoder, real);
    } else if (alu->function != integer_to_integer) {
        rounding = decode_required_choice(decoder, real);
    }
    alu->rounding = rounding < 0 ? ROUND_NEAREST : (Rounding)rounding;
}

static void decode_cvt(Decoder *decoder)
{
    Alu *alu = alu_decode(decoder, WHOLE_TYPES | SCALAR_FLOATS | ONLY(TF32) | PAIRS, "ds?s", NULL);
    bool pair = type_in(alu->type, PAIRS);
    alu->source = decode_type(decoder, pair ? PAIRS | ONLY(F32) : WHOLE_TYPES | SCALAR_FLOATS);
    decoder->literal_type = alu->source;
    decode_operands(decoder, pair && alu->source == TYPE_F32 ? "dss" : "ds");
    alu->function = function_for(alu);
    decode_cvt_rounding(decoder, alu);
    alu->flush = decode_flag(decoder, "ftz");
    alu->saturate = decode_flag(decoder, "sat");
    alu->relu = decode_flag(decoder, "relu");
    alu->finite = decode_flag(decoder, "satfinite");
    if (type_in(alu->type, NARROW_PAIRS) && !alu->finite)
        decode_fail(decoder, "it needs the modifier satfinite");
}

const Opcode convert_opcodes[] = {
    {"cvt", decode_cvt, 0, 0},
    {0},
};
