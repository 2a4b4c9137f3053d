#include "emit/widen/decode.h"

enum { EACH_HALF = 0x10001, F16_1024 = 0x6400, F16_64 = 0x5400, SIGN = 0x8000 };

static int64_t in_each_half(int bits)
{
    return (int64_t)bits * EACH_HALF;
}

static int mask_of(IntegerCodes codes)
{
    int mask = (1 << codes.bits) - 1;
    return mask << codes.is_raised[0] * RAISED_BITS |
           mask << (16 + codes.is_raised[1] * RAISED_BITS);
}

Val masked(IntegerCodes codes)
{
    return codes.bits == 8 ? codes.word : band(codes.word, mask_of(codes));
}

Val zero_point_offsets(Emit *e, DataType type, Val zero_points, bool for_raised)
{
    if (type == TYPE_BF16)
        return pair_mul(e, type, zero_points, constant_pair(e, type, -0x1p127, -0x1p127));
    Val steps = shl(zero_points, for_raised ? RAISED_BITS : 0);
    return bor(steps, in_each_half(SIGN | (for_raised ? F16_64 : F16_1024)));
}

Val decode_integers(Emit *e, const WideningRecipe *recipe, IntegerCodes codes, Val offsets)
{
    DataType type = recipe->exact;
    int unit = type == TYPE_BF16 ? -BF16_STEP - recipe->code_shift : 0;
    Val units = constant_pair(e, type, power_of_two(unit - codes.is_raised[0] * RAISED_BITS),
                              power_of_two(unit - codes.is_raised[1] * RAISED_BITS));
    Val numbers = type == TYPE_BF16 ? masked(codes)
                                    : expr(e, S32, "lop3.b32 $, $, $, $, 0xEA;", codes.word,
                                           mask_of(codes), in_each_half(F16_1024));
    return pair_fma(e, type, numbers, units, offsets);
}

/* Its exponent goes to the bottom of the wider one, where subnormals work out by themselves. */
Val decode_e2m1(Emit *e, const WideningRecipe *recipe, Val codes)
{
    bool is_f16 = recipe->exact == TYPE_F16;
    int place = is_f16 ? 9 : 6, too_small = is_f16 ? 14 : 126;
    Val numbers = band(shl(codes, place - RAISED_BITS), in_each_half(SIGN | 7 << place));
    return pair_scaled(e, recipe->exact, numbers, too_small - recipe->code_shift);
}

/* Without an instruction, NaN comes out as 480, the only value that 140 takes to infinity. */
static Val e4m3_by_shifts(Emit *e, Val codes)
{
    Val placed = band(shl(permute(e, codes, 0, 0x9180), 7), in_each_half(SIGN | 0x7F << 7));
    Val numbers = pair_scaled(e, TYPE_F16, placed, 8);
    Val probe = pair_mul(e, TYPE_F16, numbers, constant_pair(e, TYPE_F16, 140, 140));
    return pair_fma(e, TYPE_F16, probe, constant_pair(e, TYPE_F16, 0, 0), numbers);
}

Val decode_fp8(Emit *e, const Widening *plan, DataType type, Val codes)
{
    if (plan->converts_fp8)
        return expr(e, S32,
                    type == TYPE_E4M3 ? "cvt.rn.f16x2.e4m3x2 $, $;" : "cvt.rn.f16x2.e5m2x2 $, $;",
                    half_of(e, codes, 0));
    return type == TYPE_E4M3 ? e4m3_by_shifts(e, codes) : permute(e, codes, 0, 0x1404);
}

/* Code 0 is a subnormal, and 255 is NaN, not infinity. */
Val decode_ue8m0(Emit *e, Val codes)
{
    Val least = expr(e, S32, "mov.b32 $, $;", in_each_half(0x40));
    Val scales = expr(e, S32, "max.bf16x2 $, $, $;", shl(codes, 7), least);
    return pair_fma(e, TYPE_BF16, scales, constant_pair(e, TYPE_BF16, 0, 0), scales);
}
