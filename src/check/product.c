#include "src/check/product.h"

#include <float.h>
#include <math.h>

#include "src/base/math.h"
#include "src/plan/spec/target.h"

enum {
    CHUNK = 128,          /* of K, decoded at a time */
    SMALLEST_SCALED = 16, /* no scale covers fewer columns */
    LANES = 4,            /* sums that the inner loop keeps in registers */
    PROMOTION = 128,      /* of K, after which FP8 sums move to fp32 */
};

/* The reference's own table, so that a wrong preset in the library shows. */
static const struct {
    ScaleBlock a, b;
    DataType type;
} scalings[] = {
    [SCALING_NONE] = {{MAX_SIZE, MAX_SIZE}, {MAX_SIZE, MAX_SIZE}, TYPE_F32},
    [SCALING_TENSOR] = {{MAX_SIZE, MAX_SIZE}, {MAX_SIZE, MAX_SIZE}, TYPE_F32},
    [SCALING_ROW] = {{1, MAX_SIZE}, {1, MAX_SIZE}, TYPE_F32},
    [SCALING_ROW_TENSOR] = {{1, MAX_SIZE}, {MAX_SIZE, MAX_SIZE}, TYPE_F32},
    [SCALING_TENSOR_ROW] = {{MAX_SIZE, MAX_SIZE}, {1, MAX_SIZE}, TYPE_F32},
    [SCALING_BLOCK128] = {{1, 128}, {128, 128}, TYPE_F32},
    [SCALING_MXFP8] = {{1, 32}, {1, 32}, TYPE_UE8M0},
    [SCALING_MXFP4] = {{1, 32}, {1, 32}, TYPE_UE8M0},
    [SCALING_NVFP4] = {{1, 16}, {1, 16}, TYPE_E4M3},
};

ScaleBlock product_scale_block(const Config *config, bool is_weights)
{
    if (config->scaling == SCALING_GROUP)
        return (ScaleBlock){1, config->group_size};
    return is_weights ? scalings[config->scaling].b : scalings[config->scaling].a;
}

DataType product_scale_type(const Config *config)
{
    return config->scaling == SCALING_GROUP ? (DataType)config->scale_type
                                            : scalings[config->scaling].type;
}

static const Array *if_present(const Trial *trial, Tensor tensor)
{
    return tensor != TENSOR_COUNT && trial->arrays[tensor].memory ? &trial->arrays[tensor] : NULL;
}

ScaledMatrix product_operand(const Trial *trial, OperandTensors tensors, int64_t batch)
{
    const Array *global = if_present(trial, tensors.global);
    ScaleBlock block = product_scale_block(&trial->config, tensors.codes != TENSOR_A);
    bool widened = inputs_are_widened(trial, tensors.codes);
    return (ScaledMatrix){
        .codes = trial_values(trial, tensors.codes),
        .scales = trial->config.scaling == SCALING_NONE ? NULL : if_present(trial, tensors.scales),
        .batch = batch,
        .block = block,
        .factor = global && !widened ? array_get(global, 0, 0, 0) : 1,
        .zero_points = if_present(trial, tensors.zero_points),
        .row_factors = widened ? global : NULL,
        .widened_as = widened && block.columns != MAX_SIZE ? &trial->arrays[TENSOR_A] : NULL,
    };
}

/* Where output column `h` of `width` finds its gate or its up. */
static int64_t gate_row(GateUpLayout layout, int64_t width, int64_t h, bool up)
{
    if (layout == LAYOUT_HALVES)
        return up ? width + h : h;
    return layout == LAYOUT_BLOCKS8 ? h / 8 * 16 + (up ? 8 : 0) + h % 8 : 2 * h + up;
}

/* The part of B or of the bias that has this place along N, which becomes a place within it. */
static const Array *part_with(const Array *first, int64_t *place)
{
    const Array *part = first;
    bool is_bias = first->tensor == TENSOR_BIAS;
    for (int nth = 1; is_bias || first->tensor == TENSOR_B; nth++) {
        int64_t extent = is_bias ? part->columns : part->rows;
        if (*place < extent)
            break;
        *place -= extent;
        part = first - first->tensor + tensor_part(first->tensor, nth); /* in the trial's arrays */
    }
    return part;
}

static double of_block(const ScaledMatrix *operand, const Array *table, int64_t row, int64_t column,
                       double usual)
{
    return table ? array_get(table, operand->batch, row / operand->block.rows,
                             column / operand->block.columns)
                 : usual;
}

static void decode(const ScaledMatrix *operand, const Rows *rows, int64_t first, int count,
                   double panel[CHUNK][BLOCK])
{
    for (int i = 0; i < rows->count; i++) {
        int64_t row = rows->index[i];
        const Array *codes = part_with(operand->codes, &row);
        double scale = 0, zero = 0;
        double factor = operand->row_factors
                            ? array_get(operand->row_factors, operand->batch, 0, row)
                            : operand->factor;
        for (int k = 0; k < count; k++) {
            if (k % SMALLEST_SCALED == 0) {
                scale = of_block(operand, operand->scales, row, first + k, 1);
                zero = of_block(operand, operand->zero_points, row, first + k,
                                inputs_zero_code(codes->type));
            }
            double value = scale * (array_get(codes, operand->batch, row, first + k) - zero);
            if (operand->widened_as)
                value = number_round(operand->widened_as->type, (float)value);
            panel[k][i] = factor * value;
        }
    }
}

typedef struct {
    double a[CHUNK][BLOCK], b[CHUNK][BLOCK];
    double sums[BLOCK][BLOCK], squares[BLOCK][BLOCK];
} ProductWork;

static void accumulate(ProductWork *work, int row, int column, int count)
{
    double sums[LANES] = {0};
    double squares[LANES] = {0};
    for (int k = 0; k < count; k++) {
#pragma GCC unroll 4
        for (int j = 0; j < LANES; j++) {
            double product = work->a[k][row] * work->b[k][column + j];
            sums[j] += product;
            squares[j] += product * product;
        }
    }
    for (int j = 0; j < LANES; j++) {
        work->sums[row][column + j] += sums[j];
        work->squares[row][column + j] += squares[j];
    }
}

/*
 * A tensor core truncates at each step. Truncating the running sum loses half a unit on average,
 * always toward zero; truncating the signed products is a random walk, given 8 units a root step.
 */
static double truncation(double unit, int64_t k, int k_per_step)
{
    double steps = ceil((double)k / k_per_step);
    return unit * (steps / 2 + 8 * sqrt(steps));
}

/* As a share of the largest running sum. Before Blackwell, sums of FP8 products keep 14 bits. */
static double relative_error(const Trial *trial, const Array *b, int64_t k)
{
    const Config *config = &trial->config;
    if (trial->spec.inputs == INPUTS_INTEGERS)
        return 0;
    if (b->one_per_row) /* a product of two codes has 8 bits, so only the scales round it */
        return truncation(FLT_EPSILON, 1, 1);
    double error = truncation(FLT_EPSILON, k, 8);
    bool narrow = config->target == TARGET_NATIVE || target_info(config->target)->capability < 100;
    bool promotes = !config->fast_accum || config->scaling == SCALING_BLOCK128;
    if (type_bits(b->type) == 8 && narrow && config->weight_only != true)
        error += truncation(0x1p-13, promotes ? MIN(k, PROMOTION) : k, 32);
    return error;
}

static void multiply(ProductWork *work, const ScaledMatrix *a, const Rows *a_rows,
                     const ScaledMatrix *b, const Rows *b_rows, int64_t begin, int64_t end)
{
    memset(work, 0, sizeof *work);
    for (int64_t first = begin; first < end; first += CHUNK) {
        int count = (int)MIN(end - first, CHUNK);
        decode(a, a_rows, first, count, work->a);
        decode(b, b_rows, first, count, work->b);
        for (int j = 0; j < b_rows->count; j += LANES)
            for (int i = 0; i < a_rows->count; i++)
                accumulate(work, i, j, count);
    }
}

void product_slice(const Trial *trial, const ScaledMatrix *a, const Rows *a_rows,
                   const ScaledMatrix *b, const Rows *b_rows, int64_t begin, int64_t end,
                   Estimate sums[BLOCK][BLOCK])
{
    ProductWork work;
    multiply(&work, a, a_rows, b, b_rows, begin, end);

    /* Running sums of signed products stay near the total, give or take twice their norm. */
    double relative = relative_error(trial, b->codes, end - begin);
    for (int i = 0; i < a_rows->count; i++) {
        for (int j = 0; j < b_rows->count; j++) {
            double sum = work.sums[i][j];
            double reach = isfinite(sum) ? fabs(sum) + 2 * sqrt(work.squares[i][j]) : 0;
            sums[i][j] = (Estimate){sum, relative * reach};
        }
    }
    if (!a->errors)
        return;

    /* A's errors meet weights of either sign, so they add up as a random walk does. */
    double deviations = b->codes->one_per_row ? 1 : 6;
    multiply(&work, &(ScaledMatrix){a->errors, .factor = 1}, a_rows, b, b_rows, begin, end);
    for (int i = 0; i < a_rows->count; i++)
        for (int j = 0; j < b_rows->count; j++)
            sums[i][j].error += deviations * sqrt(work.squares[i][j]);
}

/* What enters the activation at these rows and output columns: the gate, or else the up. */
static void linear_part(const Trial *trial, const Linear *linear, const Rows *rows,
                        const Rows *columns, bool up, Estimate out[BLOCK][BLOCK])
{
    const Config *config = &trial->config;
    Rows weights = {.count = columns->count};
    double bias[BLOCK] = {0};
    bool gated = linear->activates && epilogue_is_gated(config->epilogue);
    int64_t width = (linear->b.codes->rows + MAX(config->b_part2_rows, 0)) / 2;
    for (int j = 0; j < columns->count; j++) {
        int64_t h = columns->index[j],
                place = gated ? gate_row(config->bias_layout, width, h, up) : h;
        weights.index[j] = gated ? gate_row(config->gate_up_layout, width, h, up) : h;
        if (linear->bias->memory) {
            const Array *part = part_with(linear->bias, &place);
            bias[j] = array_get(part, linear->b.batch, 0, place);
        }
    }

    product_slice(trial, &linear->a, rows, &linear->b, &weights, 0, linear->b.codes->columns, out);
    for (int i = 0; i < rows->count; i++) {
        for (int j = 0; j < columns->count; j++) {
            Estimate scaled = estimate_mul(out[i][j], estimate_exact(trial->problem.alpha));
            out[i][j] = estimate_add(scaled, estimate_exact(bias[j]));
        }
    }
}

void product_linear(const Trial *trial, const Linear *linear, const Rows *rows, const Rows *columns,
                    Estimate out[BLOCK][BLOCK])
{
    bool gated = linear->activates && epilogue_is_gated(trial->config.epilogue);
    Estimate up[BLOCK][BLOCK];
    linear_part(trial, linear, rows, columns, false, out);
    if (gated)
        linear_part(trial, linear, rows, columns, true, up);
    for (int i = 0; linear->activates && i < rows->count; i++)
        for (int j = 0; j < columns->count; j++)
            out[i][j] = estimate_activation(&trial->config, out[i][j], (gated ? up : out)[i][j]);
}
