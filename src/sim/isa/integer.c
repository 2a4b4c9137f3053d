/* Integer arithmetic. */
#include "src/sim/isa/alu.h"

__extension__ typedef __int128 Wide;
__extension__ typedef unsigned __int128 WideBits;

static Wide value_of(const Alu *alu, uint64_t bits)
{
    uint64_t value = type_extend(alu->type, bits);
    return type_is_signed(alu->type) ? (Wide)(int64_t)value : (Wide)value;
}

ALU_FUNCTION(add)
{
    return a + b;
}

ALU_FUNCTION(subtract)
{
    return a - b;
}

ALU_FUNCTION(add_saturating)
{
    Wide sum = value_of(alu, a) + (alu->operation == ARITHMETIC_SUB ? -1 : 1) * value_of(alu, b);
    return (uint64_t)(sum < INT32_MIN ? INT32_MIN : sum > INT32_MAX ? INT32_MAX : sum);
}

/* Both .lo and .wide: the register's width makes the difference. */
ALU_FUNCTION(multiply_add)
{
    return type_extend(alu->type, a) * type_extend(alu->type, b) + c;
}

ALU_FUNCTION(multiply_high_add)
{
    WideBits product = (WideBits)value_of(alu, a) * (WideBits)value_of(alu, b);
    return (uint64_t)(product >> type_info[alu->type].bits) + c;
}

/* The ISA leaves division by zero to the machine; NVIDIA's give all ones. */
ALU_FUNCTION(divide)
{
    Wide divisor = value_of(alu, b);
    if (divisor == 0)
        return UINT64_MAX;
    Wide dividend = value_of(alu, a);
    return (uint64_t)(alu->operation == ARITHMETIC_REM ? dividend % divisor : dividend / divisor);
}

ALU_FUNCTION(extreme)
{
    uint64_t result =
        (value_of(alu, a) < value_of(alu, b)) == (alu->operation == ARITHMETIC_MIN) ? a : b;
    return alu->relu && value_of(alu, result) < 0 ? 0 : result;
}

ALU_FUNCTION(change_sign)
{
    return alu->operation == ARITHMETIC_NEG || value_of(alu, a) < 0 ? 0 - a : a;
}

static void decode_product(Decoder *decoder)
{
    enum { LOW, HIGH, WIDE };
    int part = decode_required_choice(decoder, "lo|hi|wide");
    TypeSet types = INTEGER_TYPES & ~(part == WIDE ? ONLY(U64) | ONLY(S64) : 0);
    alu_decode(decoder, types, decoder->variant == ARITHMETIC_MAD ? "dsss" : "dss",
               part == HIGH ? multiply_high_add : multiply_add);
}

static void decode_arithmetic(Decoder *decoder)
{
    Arithmetic operation = decoder->variant;
    if (type_is_float(decode_peek_type(decoder)) && operation != ARITHMETIC_REM)
        real_decode_arithmetic(decoder);
    else if (operation <= ARITHMETIC_SUB && decode_flag(decoder, "sat"))
        alu_decode(decoder, ONLY(S32), "dss", add_saturating);
    else if (operation <= ARITHMETIC_SUB)
        alu_decode(decoder, INTEGER_TYPES, "dss", operation == ARITHMETIC_ADD ? add : subtract);
    else if (operation <= ARITHMETIC_MAD)
        decode_product(decoder);
    else if (operation == ARITHMETIC_DIV || operation == ARITHMETIC_REM)
        alu_decode(decoder, INTEGER_TYPES, "dss", divide);
    else if (operation <= ARITHMETIC_MAX)
        alu_decode(decoder, INTEGER_TYPES, "dss", extreme)->relu = decode_flag(decoder, "relu");
    else
        alu_decode(decoder, SIGNED_TYPES, "ds", change_sign);
}

const Opcode integer_opcodes[] = {
    {"add", decode_arithmetic, 0, ARITHMETIC_ADD},
    {"sub", decode_arithmetic, 0, ARITHMETIC_SUB},
    {"mul", decode_arithmetic, 0, ARITHMETIC_MUL},
    {"mad", decode_arithmetic, 0, ARITHMETIC_MAD},
    {"div", decode_arithmetic, 0, ARITHMETIC_DIV},
    {"rem", decode_arithmetic, 0, ARITHMETIC_REM},
    {"min", decode_arithmetic, 0, ARITHMETIC_MIN},
    {"max", decode_arithmetic, 0, ARITHMETIC_MAX},
    {"abs", decode_arithmetic, 0, ARITHMETIC_ABS},
    {"neg", decode_arithmetic, 0, ARITHMETIC_NEG},
    {0},
};
