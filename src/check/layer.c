/*
 * The inputs and the reference of `mlp` and `moe`; an MLP is one expert that every token picks.
 * The reference rounds what passes between two kernels, and carries the doubt of that forward.
 */
#include <math.h>
#include <stdlib.h>

#include "src/base/math.h"
#include "src/check/bf12.h"
#include "src/check/parallel.h"
#include "src/check/rows.h"

static const OperandTensors UP = {TENSOR_B, TENSOR_SCALE_B, TENSOR_GLOBAL_SCALE_B, TENSOR_ZERO_B};
static const OperandTensors DOWN = {TENSOR_B2, TENSOR_SCALE_B2, TENSOR_GLOBAL_SCALE_B2,
                                    TENSOR_ZERO_B2};

enum { SKIPPED = -1 };

static bool quantizes(const Config *config)
{
    return config->scaling != SCALING_NONE && config->weight_only != true;
}

static int picks_of(const Trial *trial)
{
    return MAX(trial->config.top_k, 1);
}

/* The expert of a token's pick on this GPU, or SKIPPED. */
static int64_t expert_at(const Trial *trial, int64_t token, int pick)
{
    const Array *map = &trial->arrays[TENSOR_EXPERT_MAP];
    if (trial->config.kind == KIND_MLP)
        return 0;
    double id = array_get(&trial->arrays[TENSOR_TOPK_IDS], 0, token, pick);
    if (map->memory)
        id = id >= 0 && id < (double)map->columns ? array_get(map, 0, 0, (int64_t)id) : SKIPPED;
    return id >= 0 && id < inputs_experts(trial) ? (int64_t)id : SKIPPED;
}

/* Ours are every other one, backwards. The rest are elsewhere, or out of range. */
static void add_expert_map(Trial *trial)
{
    int experts = inputs_experts(trial);
    trial->problem.global_experts = 2 * experts + 1;
    Array shape = {trial->config.index_type, 1, 1, .columns = trial->problem.global_experts};
    Array *map = inputs_add_zeros(trial, TENSOR_EXPERT_MAP, shape);
    for (int id = 0; map && id < map->columns; id++)
        array_set(map, 0, 0, id, id % 2 ? experts - 1 - id / 2 : id ? -1 : experts);
}

/* Unevenly, a third of the experts get nothing, the first get most, and some ids name none. */
static double draw_id(const Trial *trial, Random *random, int experts)
{
    const double strays[] = {-1, experts, INT32_MAX, INT32_MIN, 0x1p32};
    if (trial->spec.arrangement & ARRANGE_ONE_EXPERT)
        return MIN(experts - 1, 1);
    if (!(trial->spec.arrangement & ARRANGE_UNEVEN))
        return random_int(random, 0, experts - 1);
    if (random_one_in(random, 6))
        return strays[random_int(random, 0, trial->config.id_type == TYPE_I64 ? 4 : 3)];
    int id = (int)(pow(random_unit(random), 3) * experts);
    return id - (id % 3 == 2);
}

static void add_routing(Trial *trial)
{
    const Config *config = &trial->config;
    Array shape = {config->id_type, 1, trial->spec.m, .columns = picks_of(trial)};
    Array *ids = inputs_add_zeros(trial, TENSOR_TOPK_IDS, shape);
    Array *weights = &trial->arrays[TENSOR_TOPK_WEIGHTS];
    shape.type = config->topk_weight_type;
    inputs_add_values(trial, TENSOR_TOPK_WEIGHTS, shape, 1 / sqrt(picks_of(trial)));
    if (config->use_expert_map > 0)
        add_expert_map(trial);

    Random random = inputs_random(trial, TENSOR_TOPK_IDS);
    int known =
        config->use_expert_map > 0 ? (int)trial->problem.global_experts : inputs_experts(trial);
    for (int64_t token = 0; ids && !trial->out_of_memory && token < ids->rows; token++) {
        for (int pick = 0; pick < ids->columns; pick++) {
            array_set(ids, 0, token, pick, draw_id(trial, &random, known));
            if (expert_at(trial, token, pick) == SKIPPED)
                array_set(weights, 0, token, pick, NAN);
        }
    }
}

static void add_weights(Trial *trial, OperandTensors tensors, Tensor bias, int64_t rows,
                        int64_t depth, bool thin)
{
    const Config *config = &trial->config;
    Array shape = {config->b_type, inputs_experts(trial), rows, depth,
                   .transposed = !config->transpose_b};
    inputs_add_weights(trial, tensors, bias, shape, 1.3 / sqrt(thin ? 1 : (double)MAX(depth, 1)));
    if (thin)
        inputs_thin_out(trial, tensors.codes);
    Tensor exceptions = tensors.codes == TENSOR_B ? TENSOR_EXCEPTIONS : TENSOR_EXCEPTIONS2;
    if (shape.type == TYPE_BF12)
        bf12_pack_input(trial, (Bf12Tensors){tensors.codes, tensors.scales, exceptions});
}

/*
 * No sum stays exact past an activation, so in place of integers come other real numbers. A
 * quantizer would turn the first product's doubt into whole steps of a code, so before one, each
 * sum has a single term, which no tensor core rounds.
 */
static void make(Trial *trial)
{
    Case *spec = &trial->spec;
    bool thin = spec->inputs == INPUTS_INTEGERS && quantizes(&trial->config);
    spec->seed = spec->seed * INPUTS_COUNT + spec->inputs;
    spec->inputs = INPUTS_REAL;
    rows_add_input(trial, trial->config.use_norm > 0 ? 5 : 1);
    add_weights(trial, UP, TENSOR_BIAS, 2 * spec->n, spec->k, thin);
    add_weights(trial, DOWN, TENSOR_BIAS2, spec->k, spec->n, false);
    inputs_add_result(trial, (Array){trial->config.c_type, 1, spec->m, .columns = spec->k}, false);
    if (trial->config.kind == KIND_MOE)
        add_routing(trial);
}

/* Some pairs of a token and a pick that all go to one expert. */
typedef struct {
    int64_t expert;
    Rows pairs;
} Batch;

/* Pair p is pick p % top_k of the sample's token p / top_k. */
typedef struct {
    const Trial *trial;
    int64_t step, tokens, pairs;
    Batch *batches;
    int64_t batch_count;

    Estimate *rows; /* for each pair, what the latest stage made */
    int64_t pitch;
    Array values, errors; /* the same as the next product's operand */
    bool down;            /* which product that is */
} LayerReference;

static int64_t token_of(const LayerReference *r, int64_t sampled)
{
    return r->trial->spec.m - 1 - sampled * r->step;
}

static void list_batches(LayerReference *r)
{
    int picks = picks_of(r->trial);
    for (int64_t expert = 0; expert < inputs_experts(r->trial); expert++) {
        Batch *batch = NULL;
        for (int64_t pair = 0; pair < r->pairs; pair++) {
            if (expert_at(r->trial, token_of(r, pair / picks), (int)(pair % picks)) != expert)
                continue;
            if (!batch || batch->pairs.count == BLOCK)
                batch = &r->batches[r->batch_count++];
            batch->expert = expert;
            batch->pairs.index[batch->pairs.count++] = pair;
        }
    }
}

static int64_t depth_of(const LayerReference *r)
{
    return r->down ? r->trial->spec.n : r->trial->spec.k;
}

static int64_t width_of(const LayerReference *r)
{
    return r->down ? r->trial->spec.k : r->trial->spec.n;
}

static void prepare_operand(void *context, int64_t pair)
{
    LayerReference *r = context;
    const Config *config = &r->trial->config;
    Estimate *row = r->rows + pair * r->pitch;
    if (!r->down)
        rows_read(r->trial, token_of(r, pair / picks_of(r->trial)), row);
    if (quantizes(config))
        rows_quantize(r->trial, config->b_type == TYPE_E2M1 ? TYPE_E2M1 : TYPE_E4M3, row,
                      depth_of(r));
    for (int64_t i = 0; i < depth_of(r); i++) {
        array_set(&r->values, 0, pair, i, row[i].value);
        array_set(&r->errors, 0, pair, i, row[i].error);
    }
}

static void multiply_block(void *context, int64_t task)
{
    const LayerReference *r = context;
    const Trial *trial = r->trial;
    const Config *config = &trial->config;
    const Batch *batch = &r->batches[task % r->batch_count];
    Rows columns = rows_from(task / r->batch_count * BLOCK, width_of(r));

    Linear linear = {
        .a = {&r->values, .factor = 1, .errors = &r->errors},
        .b = product_operand(trial, r->down ? DOWN : UP, batch->expert),
        .bias = &trial->arrays[r->down ? TENSOR_BIAS2 : TENSOR_BIAS],
        .activates = !r->down,
    };
    Estimate y[BLOCK][BLOCK];
    product_linear(trial, &linear, &batch->pairs, &columns, y);
    bool is_stored = !r->down || (config->kind == KIND_MOE && config->atomics <= 0);
    for (int i = 0; i < batch->pairs.count; i++)
        for (int j = 0; j < columns.count; j++)
            r->rows[batch->pairs.index[i] * r->pitch + columns.index[j]] =
                is_stored ? estimate_round(config->c_type, y[i][j]) : y[i][j];
}

static void project(LayerReference *r, bool down)
{
    r->down = down;
    parallel_for(r->pairs, prepare_operand, r);
    parallel_for(r->batch_count * CEIL_DIV(width_of(r), BLOCK), multiply_block, r);
}

static Estimate combine(const LayerReference *r, int64_t sampled, int64_t column)
{
    const Trial *trial = r->trial;
    const Array *weights = &trial->arrays[TENSOR_TOPK_WEIGHTS];
    const Array *residual = &trial->arrays[TENSOR_RESIDUAL];
    int64_t token = token_of(r, sampled);
    Tally tally = {0};
    for (int pick = 0; pick < picks_of(trial); pick++) {
        Estimate y = r->rows[(sampled * picks_of(trial) + pick) * r->pitch + column];
        double weight = weights->memory ? array_get(weights, 0, token, pick) : 1;
        if (expert_at(trial, token, pick) != SKIPPED)
            tally_add(&tally, estimate_mul(y, estimate_exact(weight)));
    }
    tally_add(&tally, estimate_exact(residual->memory ? array_get(residual, 0, token, column) : 0));
    return tally_result(&tally, &trial->config);
}

static bool compare(const Trial *trial, Verdict *verdict)
{
    const Case *spec = &trial->spec;
    if (!spec->m || !spec->k)
        return true;
    LayerReference r = {trial, rows_sample_step(trial, 3), .pitch = MAX(spec->n, spec->k)};
    r.tokens = CEIL_DIV(spec->m, r.step);
    r.pairs = r.tokens * picks_of(trial);
    r.batches = calloc((size_t)(r.pairs / BLOCK + inputs_experts(trial)), sizeof *r.batches);
    r.rows = calloc((size_t)(r.pairs * r.pitch), sizeof *r.rows);
    r.values = r.errors = (Array){TYPE_F32, 1, r.pairs, .columns = r.pitch};
    bool has_memory = r.batches && r.rows && array_allocate(&r.values, (Placement){0}) &&
                      array_allocate(&r.errors, (Placement){0});
    if (has_memory) {
        list_batches(&r);
        project(&r, false);
        project(&r, true);
        for (int64_t sampled = 0; sampled < r.tokens; sampled++)
            for (int64_t column = 0; column < spec->k; column++)
                verdict_compare(verdict, &trial->arrays[TENSOR_C], 0, token_of(&r, sampled), column,
                                combine(&r, sampled, column));
    }
    array_free(&r.values);
    array_free(&r.errors);
    free(r.rows);
    free(r.batches);
    return has_memory;
}

const KindCheck layer_check = {make, compare};
