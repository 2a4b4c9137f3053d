/* The inputs and the reference of `gemm` and `grouped`. */
#include "src/check/bf12.h"
#include "src/check/parallel.h"
#include "src/check/sample.h"

static const OperandTensors A = {TENSOR_A, TENSOR_SCALE_A, TENSOR_GLOBAL_SCALE_A, TENSOR_COUNT};
static const OperandTensors B = {TENSOR_B, TENSOR_SCALE_B, TENSOR_GLOBAL_SCALE_B, TENSOR_ZERO_B};

static bool is_grouped(const Trial *trial)
{
    return trial->config.kind == KIND_GROUPED;
}

static int64_t batches_unless(const Trial *trial, Arrangement broadcast)
{
    return trial->spec.arrangement & broadcast ? 1 : trial->spec.batch;
}

static void make(Trial *trial)
{
    const Config *config = &trial->config;
    const Case *spec = &trial->spec;
    int64_t experts = is_grouped(trial) ? inputs_experts(trial) : 1;
    int64_t a_batches = batches_unless(trial, ARRANGE_BROADCAST_A);
    int64_t b_batches = is_grouped(trial) ? experts : batches_unless(trial, ARRANGE_BROADCAST_B);
    int64_t width = epilogue_is_gated(config->epilogue) ? spec->n / 2 : spec->n;

    Array a = {config->a_type, a_batches, spec->m, spec->k, .transposed = config->transpose_a};
    Array b = {config->b_type, b_batches, spec->n, spec->k, .transposed = !config->transpose_b};
    Array c = {config->c_type, spec->batch, spec->m, .columns = width};
    inputs_add_operand(trial, A, a, inputs_operand_rms(spec->k));
    inputs_add_weights(trial, B, TENSOR_BIAS, b, inputs_operand_rms(spec->k));
    if (b.type == TYPE_BF12)
        bf12_pack_input(trial, (Bf12Tensors){TENSOR_B, TENSOR_SCALE_B, TENSOR_EXCEPTIONS});
    inputs_add_result(trial, c, false);
    if (is_grouped(trial))
        inputs_add_offsets(trial, spec->m);
}

enum { NO_WEIGHTS = -1 }; /* for the rows past the last expert's */

/* The rows that one matrix of B multiplies: a batch, or an expert's share. */
typedef struct {
    int64_t batch, b_batch;
    int64_t first, end;
} Group;

static Group group_at(const Trial *trial, int64_t index)
{
    if (!is_grouped(trial))
        return (Group){index, index, 0, trial->spec.m};
    const Array *offsets = &trial->arrays[TENSOR_OFFSETS];
    int64_t first = index ? (int64_t)array_get(offsets, 0, 0, index - 1) : 0;
    if (index == offsets->columns)
        return (Group){0, NO_WEIGHTS, first, trial->spec.m};
    return (Group){0, index, first, (int64_t)array_get(offsets, 0, 0, index)};
}

static void compare_block(const Trial *trial, Group group, const Rows *rows, const Rows *columns,
                          Verdict *verdict)
{
    const Array *residual = &trial->arrays[TENSOR_RESIDUAL];
    Linear linear = {product_operand(trial, A, group.batch),
                     product_operand(trial, B, group.b_batch), &trial->arrays[TENSOR_BIAS],
                     .activates = true};
    Estimate activated[BLOCK][BLOCK] = {0};
    if (group.b_batch != NO_WEIGHTS)
        product_linear(trial, &linear, rows, columns, activated);

    for (int i = 0; i < rows->count; i++) {
        for (int j = 0; j < columns->count; j++) {
            int64_t row = rows->index[i];
            int64_t column = columns->index[j];
            Estimate y = activated[i][j];
            if (residual->memory)
                y = estimate_add(y, estimate_exact(array_get(residual, group.batch, row, column)));
            verdict_compare(verdict, &trial->arrays[TENSOR_C], group.batch, row, column, y);
        }
    }
}

typedef struct {
    const Trial *trial;
    Sample sample;
    Verdict *total;
} GemmComparison;

static void compare_task(void *context, int64_t task)
{
    const GemmComparison *comparison = context;
    const Trial *trial = comparison->trial;
    SampleSide down = comparison->sample.rows;
    SampleSide across = comparison->sample.columns;
    Random random = random_stream(~trial->spec.seed, (uint64_t)task);
    int64_t strip = task / across.stretches;

    Group group = group_at(trial, strip / down.stretches);
    Rows rows = sample_pick(down, strip % down.stretches, group.first, group.end, &random);
    if (!rows.count)
        return;
    int64_t width = trial->arrays[TENSOR_C].columns;
    Rows columns = sample_pick(across, task % across.stretches, 0, width, &random);
    Verdict verdict = {0};
    compare_block(trial, group, &rows, &columns, &verdict);
    verdict_merge(comparison->total, &verdict);
}

static bool compare(const Trial *trial, Verdict *verdict)
{
    const Array *c = &trial->arrays[TENSOR_C];
    int64_t products = trial->spec.k * (epilogue_is_gated(trial->config.epilogue) ? 2 : 1);
    int64_t groups = is_grouped(trial) ? trial->config.num_experts + 1 : c->batches;
    Sample sample = sample_plan(&trial->spec, c->batches, c->rows, c->columns, products);
    GemmComparison comparison = {trial, sample, verdict};
    parallel_for(groups * sample.rows.stretches * sample.columns.stretches, compare_task,
                 &comparison);
    return true;
}

const KindCheck gemm_check = {make, compare};
