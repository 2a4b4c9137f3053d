/* The inputs and the reference of `flatmm_sn`. */
#include <math.h>
#include <stdlib.h>

#include "src/base/math.h"
#include "src/check/parallel.h"
#include "src/check/rows.h"

static const OperandTensors A = {TENSOR_A, TENSOR_SCALE_A, TENSOR_COUNT, TENSOR_COUNT};
static const OperandTensors B = {TENSOR_B, TENSOR_SCALE_B, TENSOR_COUNT, TENSOR_COUNT};

/* Unevenly, some tokens get many rows and some none, and a fifth of the rows are masked. */
static void add_rows_tokens(Trial *trial, int64_t rows)
{
    const double masked[] = {-1, (double)trial->spec.m, INT32_MAX, INT32_MIN};
    bool uneven = trial->spec.arrangement & ARRANGE_UNEVEN;
    Array *tokens =
        inputs_add_zeros(trial, TENSOR_ROW_INDEX, (Array){TYPE_I32, 1, 1, .columns = rows});
    inputs_add_values(trial, TENSOR_TOPK_WEIGHTS, (Array){TYPE_F32, 1, 1, .columns = rows}, 0.5);
    Random random = inputs_random(trial, TENSOR_ROW_INDEX);
    for (int64_t row = 0; !trial->out_of_memory && row < rows; row++) {
        double token = floor(pow(random_unit(&random), uneven ? 2 : 1) * (double)trial->spec.m);
        if (uneven && random_one_in(&random, 5)) {
            token = masked[random_int(&random, 0, COUNT_OF(masked) - 1)];
            array_set(&trial->arrays[TENSOR_TOPK_WEIGHTS], 0, 0, row, NAN);
        }
        array_set(tokens, 0, 0, row, token);
    }
}

static void make(Trial *trial)
{
    const Config *config = &trial->config;
    const Case *spec = &trial->spec;
    int64_t rows = spec->m * MAX(config->top_k, 1);
    Array a = {config->a_type, 1, rows, .columns = spec->k};
    Array b = {config->b_type, inputs_experts(trial), spec->n, spec->k,
               .transposed = !config->transpose_b};
    inputs_add_operand(trial, A, a, inputs_operand_rms(spec->k));
    inputs_add_operand(trial, B, b, inputs_operand_rms(spec->k));
    inputs_add_result(trial, (Array){config->c_type, 1, spec->m, .columns = spec->n}, true);
    inputs_add_offsets(trial, rows);
    add_rows_tokens(trial, rows);
}

/* Every `step`th token is compared, and has a tally for each of its columns. */
typedef struct {
    const Trial *trial;
    int64_t step;
    Tally *tallies;
} FlatmmReference;

/* The sampled token that a row is added to, or -1. */
static int64_t sampled_token(const FlatmmReference *r, int64_t row)
{
    int64_t token = (int64_t)array_get(&r->trial->arrays[TENSOR_ROW_INDEX], 0, 0, row);
    return token >= 0 && token < r->trial->spec.m && token % r->step == 0 ? token / r->step : -1;
}

static void add_slices(const FlatmmReference *r, int expert, const Rows *rows, const Rows *columns)
{
    const Trial *trial = r->trial;
    int64_t slice =
        trial->config.block_tile_shape.m == AUTO ? 512 : trial->config.block_tile_shape.k;
    ScaledMatrix a = product_operand(trial, A, 0), b = product_operand(trial, B, expert);
    for (int64_t first = 0; first < trial->spec.k; first += slice) {
        Estimate sums[BLOCK][BLOCK];
        product_slice(trial, &a, rows, &b, columns, first, MIN(first + slice, trial->spec.k), sums);
        for (int i = 0; i < rows->count; i++) {
            double weight = array_get(&trial->arrays[TENSOR_TOPK_WEIGHTS], 0, 0, rows->index[i]);
            Tally *tallies = r->tallies + sampled_token(r, rows->index[i]) * trial->spec.n;
            for (int j = 0; j < columns->count; j++)
                tally_add(&tallies[columns->index[j]],
                          estimate_mul(sums[i][j], estimate_exact(weight)));
        }
    }
}

static void tally_columns(void *context, int64_t block)
{
    const FlatmmReference *r = context;
    const Array *offsets = &r->trial->arrays[TENSOR_OFFSETS];
    Rows columns = rows_from(block * BLOCK, r->trial->spec.n);
    int64_t row = 0;
    for (int expert = 0; expert < offsets->columns; expert++) {
        for (int64_t end = (int64_t)array_get(offsets, 0, 0, expert); row < end;) {
            Rows rows = {.count = 0};
            for (; row < end && rows.count < BLOCK; row++)
                if (sampled_token(r, row) >= 0)
                    rows.index[rows.count++] = row;
            if (rows.count)
                add_slices(r, expert, &rows, &columns);
        }
    }
}

static bool compare(const Trial *trial, Verdict *verdict)
{
    const Case *spec = &trial->spec;
    if (!spec->m || !spec->n)
        return true;
    FlatmmReference r = {trial, .step = rows_sample_step(trial, 1)};
    r.tallies = calloc((size_t)(CEIL_DIV(spec->m, r.step) * spec->n), sizeof *r.tallies);
    if (!r.tallies)
        return false;
    parallel_for(CEIL_DIV(spec->n, BLOCK), tally_columns, &r);
    Tally *tally = r.tallies;
    for (int64_t token = 0; token < spec->m; token += r.step) {
        for (int64_t column = 0; column < spec->n; column++, tally++) {
            double old = array_get(&trial->arrays[TENSOR_RESIDUAL], 0, token, column);
            tally_add(tally, estimate_exact(old));
            verdict_compare(verdict, &trial->arrays[TENSOR_C], 0, token, column,
                            tally_result(tally, &trial->config));
        }
    }
    free(r.tallies);
    return true;
}

const KindCheck flatmm_check = {make, compare};
