/* The inputs and the reference of `rowwise` to and from bf12. */
#include <math.h>
#include <stdlib.h>

#include "src/base/math.h"
#include "src/check/bf12.h"

enum { HOSTILE_ROWS = 16 };

static const Bf12Tensors INPUT = {TENSOR_A, TENSOR_SCALE_A, TENSOR_EXCEPTIONS};
static const Bf12Tensors OUTPUT = {TENSOR_C, TENSOR_SCALE_C, TENSOR_EXCEPTIONS};

static bool packs(const Trial *trial)
{
    return trial->config.c_type == TYPE_BF12;
}

/* The first rows are tiny or huge, and have any finite bits here and there. */
static void make_hostile(const Trial *trial, Array *a)
{
    enum { LARGEST_FINITE = 0x7F7F, SIGN = 0x8000 };
    Random random = inputs_random(trial, TENSOR_EXCEPTIONS);
    for (int64_t row = 0; a->memory && row < MIN(a->rows, HOSTILE_ROWS); row++) {
        int exponent = random_int(&random, -135, 30), rate = 1 << random_int(&random, 0, 9);
        for (int64_t column = 0; column < a->columns; column++) {
            uint32_t any = (uint32_t)(random_int(&random, 0, LARGEST_FINITE) +
                                      SIGN * random_one_in(&random, 2));
            array_set(a, 0, row, column,
                      random_one_in(&random, rate) ? number_decode(TYPE_BF16, any)
                                                   : ldexp(array_get(a, 0, row, column), exponent));
        }
    }
}

static void make(Trial *trial)
{
    const Case *spec = &trial->spec;
    Array values = {TYPE_BF16, 1, spec->m, .columns = spec->k};
    inputs_add_values(trial, TENSOR_A, values, 1);
    make_hostile(trial, &trial->arrays[TENSOR_A]);
    if (packs(trial)) {
        trial->problem.n =
            MIN(1 + HOSTILE_ROWS * spec->k + spec->m * CEIL_DIV(spec->k, 64), MAX_SIZE);
        bf12_add_outputs(trial, OUTPUT, &values, trial->problem.n);
    } else {
        bf12_pack_input(trial, INPUT);
        inputs_add_output(trial, TENSOR_C, values);
    }
}

/* Packed rows have no one right form, so the input is held against what they unpack to. */
static bool compare(const Trial *trial, Verdict *verdict)
{
    const Case *spec = &trial->spec;
    uint16_t *bits = calloc((size_t)spec->k + 1, sizeof *bits);
    if (!bits)
        return false;
    for (int64_t row = 0; spec->k && row < spec->m; row++) {
        bool is_sound = !packs(trial) || bf12_read_row(trial, OUTPUT, row, spec->k, bits);
        for (int64_t column = 0; column < spec->k; column++) {
            double want = packs(trial) ? number_decode(TYPE_BF16, bits[column])
                                       : array_get(&trial->unpacked[TENSOR_A], 0, row, column);
            verdict_compare(verdict, &trial->arrays[packs(trial) ? TENSOR_A : TENSOR_C], 0, row,
                            column, estimate_exact(is_sound ? want : NAN));
        }
    }
    free(bits);
    return true;
}

const KindCheck packing_check = {make, compare};
