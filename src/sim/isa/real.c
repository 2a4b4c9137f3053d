/*
 * Floating-point arithmetic, scalar and packed. It is done in double precision and rounded once,
 * so the .approx forms are more exact here than on a GPU.
 */
#include "src/sim/isa/alu.h"

#include <math.h>

#define REAL_TYPES (HALF_TYPES | ONLY(F32) | ONLY(F32X2) | ONLY(F64))

enum {
    REAL_RCP = ARITHMETIC_REM + 1,
    REAL_SQRT,
    REAL_RSQRT,
    REAL_EX2,
    REAL_LG2,
    REAL_SIN,
    REAL_COS,
    REAL_TANH,
    REAL_COPYSIGN,
    REAL_QUICK_DIV,
};

static uint64_t flushed(Type type, uint64_t bits)
{
    const TypeInfo *info = &type_info[type];
    bool tiny = low_bits(bits >> info->mantissa, info->exponent) == 0;
    return tiny ? bits >> info->mantissa << info->mantissa : bits;
}

/* In a conversion, .ftz speaks of f32 alone. */
static bool flushes(const Alu *alu, Type type)
{
    return alu->flush && (type == TYPE_F32 || alu->type == alu->source);
}

double real_read(const Alu *alu, Type type, uint64_t bits)
{
    return number_decode(type, flushes(alu, type) ? flushed(type, bits) : bits);
}

uint64_t real_write(const Alu *alu, Type type, double value)
{
    if (alu->saturate)
        value = value > 1 ? 1 : value > 0 ? value : 0;
    if (alu->relu && value <= 0)
        value = 0;
    uint64_t bits = number_encode(type, value, alu->rounding, alu->finite);
    return flushes(alu, type) ? flushed(type, bits) : bits;
}

double real_sum(double a, double b)
{
    double sum = a + b;
    double part_b = sum - a;
    double error = (a - (sum - part_b)) + (b - part_b);
    uint64_t bits = double_bits(sum);
    if (!isfinite(sum) || error == 0 || bits & 1)
        return sum;
    return double_from_bits((error < 0) == (sum < 0) ? bits + 1 : bits - 1);
}

/* Below double precision the product is exact. */
static double multiply_add(const Alu *alu, double a, double b, double c)
{
    if (alu->type == TYPE_F64)
        return fma(a, b, c);
    /* Negating twice gives a sum that cancels the sign that it has when rounding down. */
    return alu->rounding == ROUND_DOWN ? -real_sum(-(a * b), -c) : real_sum(a * b, c);
}

static double extreme(const Alu *alu, double a, double b)
{
    if (isnan(a) || isnan(b))
        return alu->keeps_nan ? NAN : isnan(a) ? b : a;
    bool less = a < b || (a == b && signbit(a));
    return less == (alu->operation == ARITHMETIC_MIN) ? a : b;
}

static double evaluate(const Alu *alu, double a, double b, double c)
{
    switch (alu->operation) {
    case ARITHMETIC_ADD:
        return multiply_add(alu, a, 1, b);
    case ARITHMETIC_SUB:
        return multiply_add(alu, a, 1, -b);
    case ARITHMETIC_MUL:
        return a * b;
    case ARITHMETIC_MAD:
        return multiply_add(alu, a, b, c);
    case ARITHMETIC_DIV:
        return a / b;
    case REAL_QUICK_DIV: /* its reciprocal underflows */
        return fabs(b) > 0x1p126 ? a * copysign(0, b) : a / b;
    case ARITHMETIC_MIN:
    case ARITHMETIC_MAX:
        return extreme(alu, a, b);
    case ARITHMETIC_ABS:
        return fabs(a);
    case ARITHMETIC_NEG:
        return -a;
    case REAL_RCP:
        return 1 / a;
    case REAL_SQRT:
        return sqrt(a);
    case REAL_RSQRT:
        return 1 / sqrt(a);
    case REAL_EX2:
        return exp2(a);
    case REAL_LG2:
        return log2(a);
    case REAL_SIN:
        return sin(a);
    case REAL_COS:
        return cos(a);
    case REAL_TANH:
        return tanh(a);
    default:
        return copysign(b, a);
    }
}

static uint64_t compute_scalar(const Alu *alu, Type type, uint64_t a, uint64_t b, uint64_t c)
{
    return real_write(
        alu, type,
        evaluate(alu, real_read(alu, type, a), real_read(alu, type, b), real_read(alu, type, c)));
}

uint64_t real_compute(const Alu *alu, uint64_t a, uint64_t b, uint64_t c, UNUSED uint64_t d)
{
    Type half = type_info[alu->type].half;
    if (!half)
        return compute_scalar(alu, alu->type, a, b, c);
    unsigned bits = type_info[half].bits;
    return compute_scalar(alu, half, a, b, c) |
           compute_scalar(alu, half, a >> bits, b >> bits, c >> bits) << bits;
}

ALU_FUNCTION(extreme_of_three)
{
    return real_compute(alu, real_compute(alu, a, b, 0, 0), c, 0, 0);
}

/* The commonest case, f32 without modifiers, needs none of the care above. */
ALU_FUNCTION(plain_single)
{
    float x = float_from_bits(a);
    float y = float_from_bits(b);
    float result = alu->operation == ARITHMETIC_MAD   ? fmaf(x, y, float_from_bits(c))
                   : alu->operation == ARITHMETIC_MUL ? x * y
                   : alu->operation == ARITHMETIC_ADD ? x + y
                                                      : x - y;
    return isnan(result) ? INT32_MAX : float_bits(result);
}

static Alu *decode_real(Decoder *decoder, const char *pattern)
{
    Alu *alu = alu_decode(decoder, REAL_TYPES, pattern, real_compute);
    alu->flush = decode_flag(decoder, "ftz");
    return alu;
}

static void decode_rounding(Decoder *decoder, Alu *alu)
{
    int rounding = decode_choice(decoder, alu->type == TYPE_F64 ? "rn" : "rn|rz|rm|rp");
    alu->rounding = rounding < 0 ? ROUND_NEAREST : (Rounding)rounding;
}

void real_decode_arithmetic(Decoder *decoder)
{
    Arithmetic operation = decoder->variant;
    if (operation == ARITHMETIC_MIN || operation == ARITHMETIC_MAX) {
        Alu *alu = decode_real(decoder, "dss?s");
        alu->keeps_nan = decode_flag(decoder, "NaN");
        if (decoder->instr->operand_count == 4)
            alu->function = extreme_of_three;
    } else if (operation == ARITHMETIC_ABS || operation == ARITHMETIC_NEG) {
        decode_real(decoder, "ds");
    } else if (operation == ARITHMETIC_DIV) {
        Alu *alu = decode_real(decoder, "dss");
        if (decode_choice(decoder, "approx|full") == 0)
            alu->operation = REAL_QUICK_DIV;
        decode_rounding(decoder, alu);
    } else {
        Alu *alu = decode_real(decoder, operation == ARITHMETIC_MAD ? "dsss" : "dss");
        decode_rounding(decoder, alu);
        alu->saturate = decode_flag(decoder, "sat");
        alu->relu = operation == ARITHMETIC_MAD && decode_flag(decoder, "relu");
        if (alu->type == TYPE_F32 && !alu->rounding && !alu->flush && !alu->saturate && !alu->relu)
            alu->function = plain_single;
    }
}

static void decode_function(Decoder *decoder)
{
    Alu *alu = decode_real(decoder, "ds");
    if (decoder->variant > REAL_SQRT)
        decode_require(decoder, "approx");
    else if (!decode_flag(decoder, "approx"))
        decode_rounding(decoder, alu);
}

static void decode_copysign(Decoder *decoder)
{
    alu_decode(decoder, ONLY(F32) | ONLY(F64), "dss", real_compute);
}

const Opcode real_opcodes[] = {
    {"fma", real_decode_arithmetic, 0, ARITHMETIC_MAD},
    {"rcp", decode_function, 0, REAL_RCP},
    {"sqrt", decode_function, 0, REAL_SQRT},
    {"rsqrt", decode_function, 0, REAL_RSQRT},
    {"ex2", decode_function, 0, REAL_EX2},
    {"lg2", decode_function, 0, REAL_LG2},
    {"sin", decode_function, 0, REAL_SIN},
    {"cos", decode_function, 0, REAL_COS},
    {"tanh", decode_function, 75, REAL_TANH},
    {"copysign", decode_copysign, 0, REAL_COPYSIGN},
    {0},
};
