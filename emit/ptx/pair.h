/* Words that hold two bf16 or f16 numbers. */
#pragma once

#include "emit/ptx/convert.h"

/* Each of these constants must be exact and normal in the type. */
Val constant_pair(Emit *e, DataType type, double low, double high);
double power_of_two(int exponent);

Val pair_fma(Emit *e, DataType type, Val a, Val b, Val c);
Val pair_mul(Emit *e, DataType type, Val a, Val b);
/* Times 2 to this power. */
Val pair_scaled(Emit *e, DataType type, Val a, int exponent);

/* Each digit of the selector names a byte of b:a, or with 8 added, that byte's sign. */
#define permute(e, a, b, selector) expr(e, S32, "prmt.b32 $, $, $, $;", a, b, selector)
/* One half of a word, twice. */
Val doubled(Emit *e, Val word, int half);
