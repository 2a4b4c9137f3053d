#include "src/check/number.h"

#include <math.h>

#include "src/base/math.h"

/* Codes count up through the finite numbers; past them come infinity, if it exists, and NaNs. */
typedef struct {
    int fraction_bits, bias;
    uint32_t largest, sign;
    bool has_infinity;
} Encoding;

static const Encoding formats[] = {
    [TYPE_BF16] = {7, 127, 0x7F7F, 0x8000, true},
    [TYPE_F16] = {10, 15, 0x7BFF, 0x8000, true},
    [TYPE_F32] = {23, 127, 0x7F7FFFFF, 0x80000000, true},
    [TYPE_E4M3] = {3, 7, 0x7E, 0x80, false},
    [TYPE_E5M2] = {2, 15, 0x7B, 0x80, true},
    [TYPE_E2M1] = {1, 1, 0x7, 0x8, false},
    [TYPE_UE8M0] = {0, 127, 0xFE, 0x100, false},
};

/* Several times faster than ldexp, which would dominate the reference. */
static double power_of_two(int exponent)
{
    union {
        uint64_t bits;
        double value;
    } number = {.bits = (uint64_t)(exponent + 1023) << 52};
    return number.value;
}

double number_decode(DataType type, uint32_t code)
{
    const Encoding *format = &formats[type];
    uint32_t magnitude = code & (format->sign - 1);
    double sign = 1 - 2 * ((code & format->sign) != 0);
    if (magnitude > format->largest)
        return format->has_infinity && magnitude == format->largest + 1 ? sign * INFINITY : NAN;
    if (type == TYPE_UE8M0) /* it has no zero and no subnormals */
        return power_of_two((int)magnitude - format->bias);

    int exponent = MAX((int)(magnitude >> format->fraction_bits), 1);
    uint32_t steps = magnitude - ((uint32_t)(exponent - 1) << format->fraction_bits);
    return sign * steps * power_of_two(exponent - format->bias - format->fraction_bits);
}

double number_max(DataType type)
{
    return number_decode(type, formats[type].largest);
}

/* The exponent field of the value's binade. Subnormals are spaced like binade 1. */
static int binade(const Encoding *format, double value)
{
    int exponent = value == 0 ? -format->bias : ilogb(value);
    return MAX(MIN(exponent, 256) + format->bias, 1);
}

double number_spacing(DataType type, double value)
{
    const Encoding *format = &formats[type];
    return power_of_two(binade(format, value) - format->bias - format->fraction_bits);
}

static uint32_t encode_scale(double value)
{
    const Encoding *format = &formats[TYPE_UE8M0];
    double code = ceil(log2(fabs(value))) + format->bias;
    return (uint32_t)fmin(fmax(code, 0), format->largest);
}

uint32_t number_encode(DataType type, double value)
{
    const Encoding *format = &formats[type];
    if (isnan(value))
        return format->sign - 1;
    if (type == TYPE_UE8M0)
        return encode_scale(value);

    /* A carry out of the fraction lands in the exponent, which is what rounding up means. */
    double steps = rint(fabs(value) / number_spacing(type, value));
    double magnitude = steps + (binade(format, value) - 1) * power_of_two(format->fraction_bits);
    uint32_t overflow = format->largest + (type_bits(type) > 8);
    return (signbit(value) ? format->sign : 0) | (uint32_t)fmin(magnitude, overflow);
}
