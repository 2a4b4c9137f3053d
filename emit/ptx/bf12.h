/* A lane's four pairs of bf12 codes, and the three words that hold them. */
#pragma once

#include "emit/ptx/statement.h"
#include "src/plan/spec/bf12.h"

enum { BF12_WORDS = 3, BF12_PAIRS = 4, BF16_MANTISSA = 7 };

/* Of a pair of bf16, the bits that codes have. */
Val bf12_masked(Val pair);
Val bf12_pair(const Val words[BF12_WORDS], int nth);
Val bf12_word(Val pairs, int nth);

/* The power of two in a head, as a bf16. */
Val bf12_scale(Val count_word);
