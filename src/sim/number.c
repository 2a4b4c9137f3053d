#include "src/sim/number.h"

#include <math.h>

#define SCALAR(name, bits, exponent, mantissa)    \
    {                                             \
        name, bits, exponent, mantissa, TYPE_NONE \
    }
#define WHOLE(name, bits) SCALAR(name, bits, 0, 0)
#define PACKED(name, bits, half) \
    {                            \
        name, bits, 0, 0, half   \
    }

const TypeInfo type_info[TYPE_COUNT] = {
    [TYPE_NONE] = WHOLE("", 64),
    [TYPE_PRED] = WHOLE("pred", 1),
    [TYPE_B8] = WHOLE("b8", 8),
    [TYPE_B16] = WHOLE("b16", 16),
    [TYPE_B32] = WHOLE("b32", 32),
    [TYPE_B64] = WHOLE("b64", 64),
    [TYPE_B128] = WHOLE("b128", 128),
    [TYPE_U8] = WHOLE("u8", 8),
    [TYPE_U16] = WHOLE("u16", 16),
    [TYPE_U32] = WHOLE("u32", 32),
    [TYPE_U64] = WHOLE("u64", 64),
    [TYPE_S8] = WHOLE("s8", 8),
    [TYPE_S16] = WHOLE("s16", 16),
    [TYPE_S32] = WHOLE("s32", 32),
    [TYPE_S64] = WHOLE("s64", 64),
    [TYPE_F16] = SCALAR("f16", 16, 5, 10),
    [TYPE_BF16] = SCALAR("bf16", 16, 8, 7),
    [TYPE_TF32] = SCALAR("tf32", 32, 8, 10),
    [TYPE_F32] = SCALAR("f32", 32, 8, 23),
    [TYPE_F64] = SCALAR("f64", 64, 11, 52),
    [TYPE_E4M3] = SCALAR("e4m3", 8, 4, 3),
    [TYPE_E5M2] = SCALAR("e5m2", 8, 5, 2),
    [TYPE_E2M3] = SCALAR("e2m3", 8, 2, 3),
    [TYPE_E3M2] = SCALAR("e3m2", 8, 3, 2),
    [TYPE_E2M1] = SCALAR("e2m1", 4, 2, 1),
    [TYPE_UE8M0] = SCALAR("ue8m0", 8, 8, 0),
    [TYPE_UE4M3] = SCALAR("ue4m3", 8, 4, 3),
    [TYPE_F16X2] = PACKED("f16x2", 32, TYPE_F16),
    [TYPE_BF16X2] = PACKED("bf16x2", 32, TYPE_BF16),
    [TYPE_F32X2] = PACKED("f32x2", 64, TYPE_F32),
    [TYPE_E4M3X2] = PACKED("e4m3x2", 16, TYPE_E4M3),
    [TYPE_E5M2X2] = PACKED("e5m2x2", 16, TYPE_E5M2),
    [TYPE_E2M3X2] = PACKED("e2m3x2", 16, TYPE_E2M3),
    [TYPE_E3M2X2] = PACKED("e3m2x2", 16, TYPE_E3M2),
    [TYPE_E2M1X2] = PACKED("e2m1x2", 8, TYPE_E2M1),
    [TYPE_UE8M0X2] = PACKED("ue8m0x2", 16, TYPE_UE8M0),
};

enum { TF32_PADDING = 13, DOUBLE_MANTISSA = 52, DOUBLE_BIAS = 1023 };

/* A float type's codes without their sign, which rise with the value. */
typedef struct {
    int mantissa, bias;
    uint64_t largest, infinity, nan; /* each is `largest` where the type lacks it */
    uint64_t sign;
} Format;

static Format format_of(Type type)
{
    const TypeInfo *info = &type_info[type];
    uint64_t ones = low_bits(UINT64_MAX, info->exponent + info->mantissa);
    Format format = {info->mantissa, (1 << (info->exponent - 1)) - 1, ones, ones, ones, ones + 1};
    if (type_in(type, ONLY(E4M3) | ONLY(UE4M3) | ONLY(UE8M0))) {
        format.largest = format.infinity = ones - 1;
    } else if (info->exponent >= 5) {
        format.infinity = ones >> info->mantissa << info->mantissa;
        format.largest = format.infinity - 1;
    }
    if (type_in(type, ONLY(UE4M3) | ONLY(UE8M0)))
        format.sign = 0;
    return format;
}

static double power_of_two(int exponent)
{
    return double_from_bits((uint64_t)(exponent + DOUBLE_BIAS) << DOUBLE_MANTISSA);
}

static double decode_narrow(Type type, uint64_t bits)
{
    Format format = format_of(type);
    uint64_t code = bits & format.nan;
    int exponent = (int)(code >> format.mantissa);
    uint64_t significand = low_bits(code, format.mantissa);
    if (exponent > 0 || type == TYPE_UE8M0)
        significand |= (uint64_t)1 << format.mantissa;
    else
        exponent = 1;
    double value = (double)significand * power_of_two(exponent - format.bias - format.mantissa);
    if (code > format.largest)
        value = code == format.infinity ? INFINITY : NAN;
    return bits & format.sign ? -value : value;
}

double number_decode(Type type, uint64_t bits)
{
    switch (type) {
    case TYPE_F64:
        return double_from_bits(bits);
    case TYPE_F32:
        return float_from_bits(bits);
    case TYPE_TF32:
        return float_from_bits(bits >> TF32_PADDING << TF32_PADDING);
    case TYPE_BF16:
        return float_from_bits(bits << 16);
    default:
        return decode_narrow(type, bits);
    }
}

/* Shifts a magnitude right. ROUND_UP here means away from zero, and ROUND_DOWN towards it. */
static uint64_t shift_rounded(uint64_t magnitude, int shift, Rounding rounding)
{
    shift = shift > 62 ? 62 : shift;
    uint64_t half = (uint64_t)1 << (shift - 1);
    switch (rounding) {
    case ROUND_NEAREST:
        return (magnitude + half - 1 + (magnitude >> shift & 1)) >> shift;
    case ROUND_AWAY:
        return (magnitude + half) >> shift;
    case ROUND_UP:
        return (magnitude + 2 * half - 1) >> shift;
    default:
        return magnitude >> shift;
    }
}

/* The code of a finite magnitude, as if the exponent had no upper limit. */
static uint64_t encode_magnitude(const Format *format, double value, Rounding rounding)
{
    if (value == 0)
        return 0;
    uint64_t bits = double_bits(value);
    uint64_t significand = low_bits(bits, DOUBLE_MANTISSA) | (uint64_t)1 << DOUBLE_MANTISSA;
    int exponent = (int)(bits >> DOUBLE_MANTISSA) - DOUBLE_BIAS + format->bias;
    int shift = DOUBLE_MANTISSA - format->mantissa;
    if (format->mantissa == 0) /* ue8m0 has neither subnormals nor zero */
        return exponent < 0 ? 0 : exponent + shift_rounded(significand, shift, rounding) - 1;
    if (exponent < 1)
        return shift_rounded(significand, shift + 1 - exponent, rounding);
    return ((uint64_t)(exponent - 1) << format->mantissa) +
           shift_rounded(significand, shift, rounding);
}

static uint64_t encode_narrow(Type type, double value, Rounding rounding, bool finite)
{
    Format format = format_of(type);
    if (isnan(value))
        return format.nan;
    bool negative = signbit(value) && format.sign;
    if (rounding == ROUND_UP || rounding == ROUND_DOWN)
        rounding = (rounding == ROUND_DOWN) == negative ? ROUND_UP : ROUND_ZERO;
    uint64_t code = encode_magnitude(&format, fabs(value), rounding);
    if (code > format.largest) {
        bool stops = finite || (rounding == ROUND_ZERO && !isinf(value));
        uint64_t beyond = type == TYPE_UE8M0 ? format.nan : format.infinity;
        code = stops ? format.largest : beyond;
    }
    return negative ? code | format.sign : code;
}

uint64_t number_encode(Type type, double value, Rounding rounding, bool finite)
{
    if (type == TYPE_F64)
        return double_bits(value);
    if (type == TYPE_F32 && rounding == ROUND_NEAREST && !finite && !isnan(value))
        return float_bits((float)value);
    uint64_t code = encode_narrow(type, value, rounding, finite);
    return type == TYPE_TF32 ? code << TF32_PADDING : code;
}
