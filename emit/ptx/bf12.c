#include "emit/ptx/bf12.h"

static const int64_t EACH_HALF = 0x10001;

/* Where the fourth code's bits lie: in which word, and how far to the left. */
static const struct {
    int word, mask, shift;
} fields[] = {{0, 0x000F, 11}, {1, 0x00F0, 7}, {2, 0x0700, 3}, {2, 0x8000, -1}};

static Val shifted_left(Val v, int shift)
{
    return shift < 0 ? shr(v, -shift) : shl(v, shift);
}

Val bf12_masked(Val pair)
{
    return band(pair, 0x87FF * EACH_HALF);
}

Val bf12_pair(const Val words[BF12_WORDS], int nth)
{
    if (nth < BF12_WORDS)
        return bf12_masked(words[nth]);
    Val pair = V(0);
    for (int i = 0; i < COUNT_OF(fields); i++) {
        Val field =
            band(shifted_left(words[fields[i].word], -fields[i].shift), fields[i].mask * EACH_HALF);
        pair = i ? bxor(pair, field) : field;
    }
    return pair;
}

Val bf12_word(Val pairs, int nth)
{
    Val word = at(pairs, nth);
    for (int i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].word == nth)
            word = bor(word, shifted_left(band(at(pairs, BF12_WORDS), fields[i].mask * EACH_HALF),
                                          fields[i].shift));
    return word;
}

Val bf12_scale(Val count_word)
{
    return shl(band(count_word, (1 << HEAD_COUNT_SHIFT) - 1), BF16_MANTISSA);
}
