#include "emit/rowwise/rms_norm.h"
#include "emit/ptx/convert.h"

void add_squares(Emit *e, DataType type, Val words, Val total)
{
    REG(e, value, F32);
    for (int i = 0; i < 2 * words.count; i++) {
        set(e, value, unpack(e, type, at(words, i / 2), i % 2));
        set(e, total, mad(value, value, total));
    }
}

/* A division would lengthen the wait of everything that follows. */
Val reciprocal_rms(Emit *e, const Entry *entry, Val squares, Val length)
{
    Val mean = is_constant(length) ? mul(squares, 1.0 / (double)MAX(length.k, 1))
                                   : quot(squares, expr(e, F32, "cvt.rn.f32.s32 $, $;", length));
    return expr(e, F32, "rsqrt.approx.f32 $, $;", add(mean, param(e, entry, "eps")));
}

void normalize(Emit *e, DataType type, Val words, Val factor, Val weights, float offset)
{
    for (int i = 0; i < words.count; i++) {
        Val word = at(words, i), y[2];
        for (int half = 0; half < 2; half++)
            y[half] = mul(unpack(e, type, word, half), factor);
        if (offset == 0)
            set(e, word, pack(e, type, y[0], y[1]));
        for (int half = 0; half < 2; half++) {
            Val weight = unpack(e, type, at(weights, i), half);
            y[half] = offset == 0 ? mul(unpack(e, type, word, half), weight)
                                  : mul(y[half], add(weight, offset));
        }
        set(e, word, pack(e, type, y[0], y[1]));
    }
}
