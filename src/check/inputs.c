/* Seeded inputs: where each tensor lies, and what it holds. */
#include <math.h>

#include "src/base/math.h"
#include "src/check/product.h"

enum {
    PURPOSE_PLACEMENT = 1000, /* plus the tensor */
    SCALE_OCTAVES = 4,        /* that scales stray from their middle, each way */
    LONG_SUM = 1 << 13,       /* a K above which only -1, 0 and 1 keep FP8 sums within 13 bits */
};

static const double zeros[PALETTE_SIZE];

Random inputs_random(const Trial *trial, int purpose)
{
    return random_stream(trial->spec.seed, (uint64_t)purpose);
}

static bool arranged(const Trial *trial, Arrangement how)
{
    return trial->spec.arrangement & how;
}

/* `like` is the tensor whose place this one takes: itself, unless it is updated in place. */
static Placement place(const Trial *trial, Tensor like, const Array *shape)
{
    Random random = inputs_random(trial, PURPOSE_PLACEMENT + (int)like);
    Placement placement = {
        .alignment = trial->demands[like].alignment,
        .line_stride = trial->spec.row_stride[like],
        .guarded = trial->written[like],
    };
    if (!arranged(trial, ARRANGE_PADDED))
        return placement;
    if (shape->tiled)
        placement.alignment = 16;
    else if (!placement.alignment)
        placement.alignment = random_one_in(&random, 2) ? 16 : 1 << random_int(&random, 0, 3);
    placement.offset = 1;
    if (!shape->tiled) {
        placement.line_padding = random_int(&random, 0, 3);
        placement.batch_padding = shape->rows > 1 ? random_int(&random, 0, 3) : 0;
    }
    return placement;
}

static Array *add(Trial *trial, Tensor tensor, Array shape)
{
    Tensor like = tensor == TENSOR_RESIDUAL && trial->in_place ? TENSOR_C : tensor;
    /* A planned kernel may need gates and ups to have the same strides. The one call does not. */
    if (tensor == TENSOR_B_PART2 && trial->demands[tensor].used &&
        epilogue_is_gated(trial->config.epilogue))
        like = TENSOR_B;
    Array *array = &trial->arrays[tensor];
    *array = shape;
    array->tensor = tensor;
    trial->out_of_memory |= !array_allocate(array, place(trial, like, &shape));
    return array;
}

Array *inputs_add_zeros(Trial *trial, Tensor tensor, Array shape)
{
    Array *array = add(trial, tensor, shape);
    array_fill(array, zeros, 0);
    return array->memory ? array : NULL;
}

static double normal(Random *random)
{
    double radius = sqrt(-2 * log(random_unit(random)));
    return radius * cos(2 * M_PI * random_unit(random));
}

/* The palette is symmetric, or long sums would drift. */
void inputs_add_values(Trial *trial, Tensor tensor, Array shape, double rms)
{
    Random random = inputs_random(trial, (int)tensor);
    int largest = trial->spec.k > LONG_SUM ? 1 : 3;
    double palette[PALETTE_SIZE];
    for (int i = 0; i < PALETTE_SIZE; i += 2) {
        if (trial->spec.inputs == INPUTS_INTEGERS)
            palette[i] = random_one_in(&random, 8) ? 0 : random_int(&random, 1, largest);
        else
            palette[i] = rms * normal(&random);
        palette[i + 1] = inputs_zero_code(shape.type) - palette[i];
        palette[i] += inputs_zero_code(shape.type);
    }
    array_fill(add(trial, tensor, shape), palette, random_bits(&random));
}

/* With this root mean square, and `octaves` each way; or else 1/2, 1 and 2. */
static void add_scales(Trial *trial, Tensor tensor, Array shape, double rms, double octaves)
{
    Random random = inputs_random(trial, (int)tensor);
    double spread = 2 * octaves * M_LN2;
    double middle = rms / sqrt(sinh(spread) / spread);
    double palette[PALETTE_SIZE];
    for (int i = 0; i < PALETTE_SIZE; i++) {
        if (trial->spec.inputs == INPUTS_INTEGERS)
            palette[i] = exp2(random_int(&random, -1, 1));
        else
            palette[i] = middle * exp2(octaves * (2 * random_unit(&random) - 1));
        if (type_bits(shape.type) == 16 && random_one_in(&random, 4)) /* as AutoRound's are */
            palette[i] = -palette[i];
    }
    array_fill(add(trial, tensor, shape), palette, random_bits(&random));
}

static void add_zero_points(Trial *trial, Tensor tensor, Array shape, int middle)
{
    Random random = inputs_random(trial, (int)tensor);
    int reach = trial->spec.inputs == INPUTS_INTEGERS ? 1 : middle;
    double palette[PALETTE_SIZE];
    for (int i = 0; i < PALETTE_SIZE; i++)
        palette[i] = middle + random_int(&random, -reach, reach);
    array_fill(add(trial, tensor, shape), palette, random_bits(&random));
}

static void add_whole_scales(Trial *trial, Tensor tensor, int64_t count, double near)
{
    add_scales(trial, tensor, (Array){TYPE_F32, count, .rows = 1, .columns = 1}, near, 0.5);
}

Array inputs_scale_shape(const Trial *trial, Tensor scales, const Array *codes)
{
    ScaleBlock block =
        product_scale_block(&trial->config, scales == TENSOR_SCALE_B || scales == TENSOR_SCALE_B2);
    Array shape = {
        .type = product_scale_type(&trial->config),
        .batches = codes->batches,
        .rows = CEIL_DIV(codes->rows, block.rows),
        .columns = block.columns == MAX_SIZE ? 1 : CEIL_DIV(codes->columns, block.columns),
    };
    shape.tiled = shape.type != TYPE_F32 && trial->config.scale_layout == SCALES_TILED;
    shape.transposed = arranged(trial, ARRANGE_TRANSPOSED_SCALES) && !shape.tiled &&
                       trial->demands[scales].strided;
    return shape;
}

/* As from a quantizer, the codes fill their range and the scales bring them back. */
static double code_rms(DataType type)
{
    if (type_is_integer_code(type))
        return inputs_zero_code(type) / 2.5;
    return type == TYPE_E2M1 ? 2.5 : fmin(number_max(type) / 4, 1024);
}

void inputs_add_operand(Trial *trial, OperandTensors tensors, Array shape, double rms)
{
    Scaling scaling = trial->config.scaling;
    ScaleBlock block = product_scale_block(&trial->config, tensors.codes != TENSOR_A);
    bool widened = inputs_are_widened(trial, tensors.codes);
    shape.shuffled = widened && trial->config.shuffled_codes;
    if (scaling == SCALING_NONE || (trial->config.weight_only == true && !widened)) {
        inputs_add_values(trial, tensors.codes, shape, rms);
        return;
    }

    double scale_rms = rms / code_rms(shape.type);
    inputs_add_values(trial, tensors.codes, shape, code_rms(shape.type));
    if (block.rows == MAX_SIZE) {
        bool per_expert = trial->config.num_experts > 0;
        add_whole_scales(trial, tensors.scales, per_expert ? shape.batches : 1, scale_rms);
        return;
    }
    if (scaling == SCALING_NVFP4 && widened) {
        Array factors = {TYPE_F32, trial->config.num_experts > 0 ? shape.batches : 1, 1,
                         .columns = shape.rows};
        add_scales(trial, tensors.global, factors, scale_rms / 64, 1);
        scale_rms = 64;
    } else if (scaling == SCALING_NVFP4 && !arranged(trial, ARRANGE_NO_OPTIONAL)) {
        add_whole_scales(trial, tensors.global, 1, scale_rms / 64);
        scale_rms = 64;
    }
    Array scales = inputs_scale_shape(trial, tensors.scales, &shape);
    add_scales(trial, tensors.scales, scales, scale_rms, SCALE_OCTAVES);
    scales.type = TYPE_INT8;
    if (widened && trial->config.use_zero_points)
        add_zero_points(trial, tensors.zero_points, scales, inputs_zero_code(shape.type));
}

void inputs_add_weights(Trial *trial, OperandTensors tensors, Tensor bias, Array shape, double rms)
{
    const Config *config = &trial->config;
    bool is_cut = tensors.codes == TENSOR_B;
    int64_t rows[] = {0, is_cut ? MAX(config->b_part2_rows, 0) : 0,
                      is_cut ? MAX(config->b_part3_rows, 0) : 0};
    shape.type = shape.type == TYPE_BF12 ? TYPE_BF16 : shape.type; /* until bf12_pack_input */
    rows[0] = MAX(shape.rows - rows[1] - rows[2], 0);
    for (int i = 0; i < MAX_B_PARTS && (i == 0 || rows[i]); i++) {
        OperandTensors part = tensors;
        part.codes = tensor_part(tensors.codes, i);
        Array vector = {config->c_type, inputs_experts(trial), 1, .columns = rows[i]};
        shape.rows = rows[i];
        inputs_add_operand(trial, part, shape, rms);
        if (config->use_bias > 0)
            inputs_add_values(trial, tensor_part(bias, i), vector, 1);
    }
}

void inputs_thin_out(Trial *trial, Tensor codes)
{
    Array *array = &trial->arrays[codes];
    Random random = inputs_random(trial, (int)codes);
    array->one_per_row = true;
    array_fill(array, zeros, 0);
    for (int64_t i = 0; array->memory && i < array->batches * array->rows; i++) {
        int column = random_int(&random, 0, (int)array->columns - 1);
        double size = code_rms(array->type) * (0.5 + random_unit(&random));
        array_set(array, i / array->rows, i % array->rows, column,
                  random_one_in(&random, 2) ? -size : size);
    }
}

double inputs_operand_rms(int64_t k)
{
    return sqrt(1.5 / sqrt((double)MAX(k, 1)));
}

/* Evenly: every row is used. Unevenly: a third of the experts get none, and rows are left over. */
void inputs_add_offsets(Trial *trial, int64_t rows)
{
    int experts = inputs_experts(trial);
    Array shape = {trial->config.index_type, .batches = 1, .rows = 1, .columns = experts};
    Array *offsets = inputs_add_zeros(trial, TENSOR_OFFSETS, shape);
    Random random = inputs_random(trial, TENSOR_OFFSETS);
    int64_t end = 0;
    for (int expert = 0; offsets && expert < experts; expert++) {
        double share = (double)(rows - end) / (experts - expert);
        double draw = normal(&random);
        if (arranged(trial, ARRANGE_UNEVEN))
            share = random_one_in(&random, 3) ? 0 : share * 1.5 * draw * draw;
        else if (expert < experts - 1)
            share += draw * sqrt(share);
        end = MIN(end + MAX(llround(share), 0), rows);
        array_set(offsets, 0, 0, expert, (double)end);
    }
}

void inputs_add_output(Trial *trial, Tensor tensor, Array shape)
{
    trial->written[tensor] = true;
    add(trial, tensor, shape);
}

void inputs_add_result(Trial *trial, Array shape, bool added_to)
{
    bool has_residual = trial->config.use_residual > 0;
    trial->in_place = added_to || (has_residual && arranged(trial, ARRANGE_IN_PLACE));
    inputs_add_output(trial, TENSOR_C, shape);
    if (has_residual || added_to)
        inputs_add_values(trial, TENSOR_RESIDUAL, shape, 1);
}
