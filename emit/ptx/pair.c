#include "emit/ptx/pair.h"

#include <string.h>

static uint32_t half_bits(DataType type, double value)
{
    enum { F16_REBIAS = (127 - 15) << 23 };
    float single = (float)value;
    uint32_t bits = 0;
    memcpy(&bits, &single, sizeof bits);
    uint32_t sign = bits >> 16 & 0x8000, magnitude = bits & 0x7FFFFFFF;
    return type == TYPE_BF16 || !magnitude ? bits >> 16 : sign | (magnitude - F16_REBIAS) >> 13;
}

Val constant_pair(Emit *e, DataType type, double low, double high)
{
    return expr(e, S32, "mov.b32 $, $;", half_bits(type, low) | half_bits(type, high) << 16);
}

double power_of_two(int exponent)
{
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

Val pair_fma(Emit *e, DataType type, Val a, Val b, Val c)
{
    return expr(e, S32, type == TYPE_F16 ? "fma.rn.f16x2 $, $, $, $;" : "fma.rn.bf16x2 $, $, $, $;",
                a, b, c);
}

/* sm_80 has no mul.bf16x2, and adding -0 changes nothing. */
Val pair_mul(Emit *e, DataType type, Val a, Val b)
{
    return pair_fma(e, type, a, b, constant_pair(e, type, -0.0, -0.0));
}

Val pair_scaled(Emit *e, DataType type, Val a, int exponent)
{
    double factor = power_of_two(exponent);
    return exponent ? pair_mul(e, type, a, constant_pair(e, type, factor, factor)) : a;
}

/* The assembler folds this into the instruction that reads it. */
Val doubled(Emit *e, Val word, int half)
{
    Val one = half_of(e, word, half);
    return expr(e, S32, "mov.b32 $, {$, $};", one, one);
}
