/* The inputs and the reference of `rowwise`. */
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "src/base/math.h"
#include "src/check/parallel.h"
#include "src/check/rows.h"

enum {
    STRETCH = 96, /* columns that are made larger, smaller or zero together */
    VARIED_ROWS = 64,
    TASK_VALUES = 1 << 16,
    MOST_VALUES = 1 << 24, /* that a quick case compares */
};

/* Blocks then need scales that differ widely. The second row, and some stretches, are all zero. */
static void vary_magnitudes(Trial *trial)
{
    Array *a = &trial->arrays[TENSOR_A];
    Random random = inputs_random(trial, TENSOR_SCALE_C);
    double factor = 1;
    for (int64_t row = 0; a->memory && row < MIN(a->rows, VARIED_ROWS); row++) {
        for (int64_t column = 0; column < a->columns; column++) {
            if (column % STRETCH == 0 && !random_one_in(&random, 3))
                factor = random_one_in(&random, 4) ? 0 : exp2(random_int(&random, -8, 8));
            array_set(a, 0, row, column, row == 1 ? 0 : factor * array_get(a, 0, row, column));
        }
    }
}

static void add_given_scale(Trial *trial, Tensor tensor, double value)
{
    Array *scale = inputs_add_zeros(trial, tensor, (Array){TYPE_F32, 1, 1, .columns = 1});
    if (scale)
        array_set(scale, 0, 0, 0, trial->spec.inputs == INPUTS_REAL ? value : exp2(logb(value)));
}

/* The given scales are small enough for the largest values to saturate. */
static void make(Trial *trial)
{
    const Config *config = &trial->config;
    Array c = {config->c_type, 1, trial->spec.m, .columns = trial->spec.k};
    rows_add_input(trial, 1);
    vary_magnitudes(trial);
    inputs_add_output(trial, TENSOR_C, c);
    if (config->scaling == SCALING_TENSOR)
        add_given_scale(trial, TENSOR_SCALE_C, 3 / number_max(config->c_type));
    else if (config->scaling != SCALING_NONE)
        inputs_add_output(trial, TENSOR_SCALE_C, inputs_scale_shape(trial, TENSOR_SCALE_C, &c));
    if (config->scaling == SCALING_NVFP4 && !(trial->spec.arrangement & ARRANGE_NO_OPTIONAL))
        add_given_scale(trial, TENSOR_GLOBAL_SCALE_C, 0.07);
}

static double element_or_one(const Trial *trial, Tensor tensor, int64_t row, int64_t column)
{
    const Array *array = &trial->arrays[tensor];
    return array->memory ? array_get(array, 0, row, column) : 1;
}

/* A scale is held against the reference, and then the codes against the scale as it was stored. */
static void compare_row(const Trial *trial, int64_t row, const Estimate *values, Verdict *verdict)
{
    const Array *c = &trial->arrays[TENSOR_C], *scales = &trial->arrays[TENSOR_SCALE_C];
    ScaleBlock block = product_scale_block(&trial->config, false);
    Estimate global = estimate_exact(element_or_one(trial, TENSOR_GLOBAL_SCALE_C, 0, 0));
    for (int64_t first = 0; first < c->columns; first += block.columns) {
        int64_t end = MIN(first + block.columns, c->columns), index = first / block.columns;
        if (trial->written[TENSOR_SCALE_C])
            verdict_compare(verdict, scales, 0, row, index,
                            rows_scale(trial, c->type, values + first, end - first));
        double scale = element_or_one(trial, TENSOR_SCALE_C, row / block.rows, index);
        Estimate to_code =
            estimate_div(estimate_exact(1), estimate_mul(estimate_exact(scale), global));
        for (int64_t column = first; column < end; column++)
            verdict_compare(verdict, c, 0, row, column, estimate_mul(values[column], to_code));
    }
}

static void compare_padding(const Array *scales, Verdict *verdict)
{
    Estimate zero_byte = estimate_exact(number_decode(scales->type, 0));
    for (int64_t row = 0; row < ROUND_UP(scales->rows, 128); row++)
        for (int64_t column = row < scales->rows ? scales->columns : 0;
             column < ROUND_UP(scales->columns, 4); column++)
            verdict_compare(verdict, scales, 0, row, column, zero_byte);
}

typedef struct {
    const Trial *trial;
    int64_t rows_per_task, step;
    Verdict *total;
    atomic_bool out_of_memory;
} RowComparison;

static void compare_task(void *context, int64_t task)
{
    RowComparison *comparison = context;
    const Trial *trial = comparison->trial;
    Estimate *values = calloc((size_t)trial->spec.k, sizeof *values);
    if (!values) {
        comparison->out_of_memory = true;
        return;
    }
    Verdict verdict = {0};
    int64_t end = MIN((task + 1) * comparison->rows_per_task, trial->spec.m);
    for (int64_t row = end - 1; row >= task * comparison->rows_per_task; row -= comparison->step) {
        rows_read(trial, row, values);
        compare_row(trial, row, values, &verdict);
    }
    verdict_merge(comparison->total, &verdict);
    free(values);
}

static bool compare(const Trial *trial, Verdict *verdict)
{
    const Case *spec = &trial->spec;
    const Array *scales = &trial->arrays[TENSOR_SCALE_C];
    if (!spec->m || !spec->k)
        return true;
    int64_t step = spec->quick ? CEIL_DIV(spec->m * spec->k, MOST_VALUES) : 1;
    RowComparison comparison = {trial, step * CEIL_DIV(TASK_VALUES, spec->k), step, verdict, false};
    parallel_for(CEIL_DIV(spec->m, comparison.rows_per_task), compare_task, &comparison);
    if (scales->tiled)
        compare_padding(scales, verdict);
    return !comparison.out_of_memory;
}

const KindCheck rowwise_check = {make, compare};
