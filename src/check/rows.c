#include "src/check/rows.h"

#include <float.h>
#include <math.h>

#include "src/base/math.h"

void rows_add_input(Trial *trial, double rms)
{
    const Config *config = &trial->config;
    Array a = {config->a_type, 1, trial->spec.m, .columns = trial->spec.k};
    inputs_add_values(trial, TENSOR_A, a, rms);
    if (config->use_norm > 0) {
        a.rows = 1;
        inputs_add_values(trial, TENSOR_NORM_WEIGHT, a, 1);
        trial->problem.eps = (float)(rms * rms / 8); /* large enough to be missed */
    }
}

/* As Hugging Face's models compute it: Llama's rounds twice, and Gemma's, with its offset, once. */
static void normalize(const Trial *trial, Estimate *values, int64_t count)
{
    const Config *config = &trial->config;
    double squares = 0;
    for (int64_t i = 0; i < count; i++)
        squares += values[i].value * values[i].value;
    double root = sqrt(squares / (double)count + trial->problem.eps);
    double roundings = 32 + (double)count / 256;
    Estimate norm = {1 / root, roundings * FLT_EPSILON / 2 / root};

    for (int64_t i = 0; i < count; i++) {
        Estimate weight = estimate_exact(array_get(&trial->arrays[TENSOR_NORM_WEIGHT], 0, 0, i));
        Estimate y = estimate_mul(values[i], norm);
        if (config->norm_offset == 0)
            y = estimate_round(config->a_type, y);
        y = estimate_mul(y, estimate_add(weight, estimate_exact(config->norm_offset)));
        values[i] = estimate_round(config->a_type, y);
    }
}

void rows_read(const Trial *trial, int64_t row, Estimate *values)
{
    const Array *a = &trial->arrays[TENSOR_A];
    for (int64_t i = 0; i < a->columns; i++)
        values[i] = estimate_exact(array_get(a, 0, row, i));
    if (trial->config.use_norm > 0)
        normalize(trial, values, a->columns);
}

Estimate rows_scale(const Trial *trial, DataType code_type, const Estimate *values, int64_t count)
{
    const Array *global = &trial->arrays[TENSOR_GLOBAL_SCALE_C];
    Scaling scaling = trial->config.scaling;
    double low = 0, high = 0;
    for (int64_t i = 0; i < count; i++) {
        low = fmax(low, fabs(values[i].value) - values[i].error);
        high = fmax(high, fabs(values[i].value) + values[i].error);
    }
    double factor = global->memory ? array_get(global, 0, 0, 0) : 1;
    float divisor = (float)(number_max(code_type) * factor);
    double least = scaling == SCALING_NVFP4 ? number_decode(TYPE_E4M3, 1) : FLT_MIN;
    Estimate scale =
        estimate_between((float)fmax(low / divisor, least), (float)fmax(high / divisor, least));
    return estimate_round(product_scale_type(&trial->config), scale);
}

/*
 * Many 16-bit values lie halfway between two codes, where the quantizer's fp32 roundings decide.
 * Where the scale is too unsure to tell the code, the value still stays within half a step.
 */
static Estimate through_code(DataType type, Estimate x, Estimate scale)
{
    Estimate ratio = x.error == 0 && scale.error == 0
                         ? estimate_exact((float)x.value * (1 / (float)scale.value))
                         : estimate_mul(x, estimate_div(estimate_exact(1), scale));
    Estimate by_code = estimate_mul(estimate_round(type, ratio), scale);
    double step = number_spacing(type, fmin(fabs(ratio.value) + ratio.error, number_max(type)));
    x.error += step / 2 * (scale.value + scale.error);
    return isfinite(ratio.error) && by_code.error < x.error ? by_code : x;
}

void rows_quantize(const Trial *trial, DataType code_type, Estimate *values, int64_t count)
{
    int64_t block = product_scale_block(&trial->config, false).columns;
    for (int64_t first = 0; first < count; first += block) {
        int64_t end = MIN(first + block, count);
        Estimate scale = rows_scale(trial, code_type, values + first, end - first);
        for (int64_t i = first; i < end; i++)
            values[i] = through_code(code_type, values[i], scale);
    }
}

int64_t rows_sample_step(const Trial *trial, int matrices)
{
    const Case *spec = &trial->spec;
    double each = (double)(spec->n + BLOCK) * (double)(spec->k + BLOCK);
    double affordable =
        exp2(spec->quick ? 28 : 31) / (each * matrices * MAX(trial->config.top_k, 1));
    return (int64_t)ceil((double)spec->m / fmax(affordable, spec->quick ? 2 : 8));
}

Rows rows_from(int64_t first, int64_t end)
{
    Rows rows = {.count = (int)MIN(end - first, BLOCK)};
    for (int i = 0; i < rows.count; i++)
        rows.index[i] = first + i;
    return rows;
}

void tally_add(Tally *tally, Estimate term)
{
    tally->total = estimate_add(tally->total, term);
    tally->magnitudes += fabs(term.value) + term.error;
    tally->terms++;
}

/* With atomics, each term but the first is rounded, and then so is the sum that it joins. */
Estimate tally_result(const Tally *tally, const Config *config)
{
    Estimate total = tally->total;
    if (config->atomics > 0 && tally->terms > 1)
        total.error += (tally->terms - 1) * number_spacing(config->c_type, tally->magnitudes);
    return total;
}
