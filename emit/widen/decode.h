/* From two narrow codes to a pair of 16-bit numbers, exactly. */
#pragma once

#include "emit/ptx/pair.h"
#include "src/plan/spec/gemm.h"

/* An integer code in each half of a word, at bit 0 or raised to bit 4, among other bits. */
typedef struct {
    Val word;
    int bits;
    bool is_raised[2];
} IntegerCodes;

/* A masked code counts in the steps of a bf16's subnormals, or of the f16 numbers from 1024 on. */
enum { BF16_STEP = -133, RAISED_BITS = 4 };

Val masked(IntegerCodes codes);
/* What decode_integers adds, from two zero points that lie as unraised codes do. */
Val zero_point_offsets(Emit *e, DataType type, Val zero_points, bool for_raised);
Val decode_integers(Emit *e, const WideningRecipe *recipe, IntegerCodes codes, Val offsets);

/* Each half has its code at bit 4, and the code's sign in all bits above. */
Val decode_e2m1(Emit *e, const WideningRecipe *recipe, Val codes);

/* The low two bytes of a word, as f16. */
Val decode_fp8(Emit *e, const Widening *plan, DataType type, Val codes);

/* A byte in each half, as bf16. */
Val decode_ue8m0(Emit *e, Val codes);
