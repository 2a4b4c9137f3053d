#include "emit/ptx/convert.h"

Val half_of(Emit *e, Val word, int half)
{
    return expr(e, B16, half ? "mov.b32 {_, $}, $;" : "mov.b32 {$, _}, $;", word);
}

Val unpack(Emit *e, DataType type, Val word, int half)
{
    if (type == TYPE_F16)
        return expr(e, F32, "cvt.f32.f16 $, $;", half_of(e, word, half));
    return expr(e, F32, half ? "and.b32 $, $, 0xFFFF0000;" : "shl.b32 $, $, 16;", word);
}

Val pack(Emit *e, DataType type, Val low, Val high)
{
    return expr(e, S32,
                type == TYPE_F16 ? "cvt.rn.f16x2.f32 $, $, $;" : "cvt.rn.bf16x2.f32 $, $, $;", high,
                low);
}

void load_halves(Emit *e, Val word, int first, int count, Val address, Val inside)
{
    if (first == 1) {
        REG(e, high, S32);
        load_halves(e, high, 0, 1, address, inside);
        set(e, word, bor(word, shl(high, 16)));
        return;
    }
    if (!is_constant(inside))
        set(e, word, 0);
    WHEN(e, inside)
        op(e, "ld.global.u$ $, [$];", 16 * count, word, address);
}

void load_floats(Emit *e, Val floats, DataType type, Val address, Val inside)
{
    int count = MAX(floats.count, 1);
    if (type == TYPE_F32) {
        for (int i = 0; i < count && !is_constant(inside); i++)
            set(e, at(floats, i), 0.0);
        WHEN(e, inside)
            op(e, count == 2 ? "ld.global.v2.f32 {$}, [$];" : "ld.global.f32 $, [$];", floats,
               address);
        return;
    }
    SCOPE(e) {
        REG(e, bits, S32);
        load_halves(e, bits, 0, count, address, inside);
        for (int i = 0; i < count; i++)
            set(e, at(floats, i), unpack(e, type, bits, i));
    }
}

Val load_integer(Emit *e, DataType type, Val address)
{
    return type == TYPE_I64 ? expr(e, U64, "ld.global.b64 $, [$];", address)
                            : expr(e, S32, "ld.global.b32 $, [$];", address);
}

Val join_grains(Val grains)
{
    Val word = at(grains, 0);
    for (int i = 1; i < grains.count; i++)
        word = mad(at(grains, i), 1 << 32 / grains.count * i, word);
    return word;
}

Val pack_fp8(Emit *e, DataType type, Val low, Val high)
{
    return expr(e, B16,
                type == TYPE_E4M3 ? "cvt.rn.satfinite.e4m3x2.f32 $, $, $;"
                                  : "cvt.rn.satfinite.e5m2x2.f32 $, $, $;",
                high, low);
}

Val load_factor(Emit *e, const char *name, Val address, bool optional)
{
    Val factor = ptx_var(e, name, V(1.0));
    WHEN(e, optional ? ne(address, 0) : V(true))
        op(e, "ld.global.f32 $, [$];", factor, address);
    return factor;
}
