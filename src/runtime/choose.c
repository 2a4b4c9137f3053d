#include "src/runtime/choose.h"
#include "src/plan/plan.h"

/* Enough to tell a stride's alignment for any type, and whether it was left to the default. */
static uint64_t stride_bits(int64_t stride)
{
    return stride ? __builtin_ctzll(stride | 32) : 7;
}

void choose_traits(const Problem *problem, Traits *traits)
{
    *traits = (Traits){.m = (int32_t)problem->m,
                       .n = (int32_t)problem->n,
                       .k = (int32_t)problem->k,
                       .batch = (int32_t)problem->batch,
                       .m_low_bits = stride_bits(problem->m),
                       .scaled = problem->alpha != 1,
                       .parts_join = problem_parts_join(problem),
                       .given = problem_given(problem)};
    for (unsigned rest = traits->given; rest; rest &= rest - 1) {
        const sm100emit_tensor *tensor = problem_tensor(problem, first_of(rest));
        traits->low_bits[first_of(rest)] =
            __builtin_ctzll((uintptr_t)tensor->data | FULL_ALIGNMENT) << 6 |
            stride_bits(tensor->row_stride) << 3 | stride_bits(tensor->batch_stride);
    }
}

/* What the config says itself stands, and a problem that disagrees is refused at launch. */
static void infer(const Config *said, Field field, int *member, int64_t value)
{
    if (!config_is_set(said, field))
        *member = (int)value;
}

static void infer_operation(const Config *said, const Problem *problem, Config *config)
{
    if (problem->m)
        infer(said, FIELD_M, &config->m, problem->m);
    if (problem->n && said->kind != KIND_ROWWISE)
        infer(said, FIELD_N, &config->n, problem->n);
    if (problem->k)
        infer(said, FIELD_K, &config->k, problem->k);
    if (problem->batch > 1)
        infer(said, FIELD_BATCH_SIZE, &config->batch_size, problem->batch);
    if (problem->alpha != 1)
        infer(said, FIELD_USE_ALPHA, &config->use_alpha, true);
    if (problem->bias.data)
        infer(said, FIELD_USE_BIAS, &config->use_bias, true);
    if (problem->residual.data)
        infer(said, FIELD_USE_RESIDUAL, &config->use_residual, true);
    if (problem->expert_map.data)
        infer(said, FIELD_USE_EXPERT_MAP, &config->use_expert_map, true);
    if (problem->zero_b.data)
        infer(said, FIELD_USE_ZERO_POINTS, &config->use_zero_points, true);
    if (problem->norm_weight.data)
        infer(said, FIELD_USE_NORM, &config->use_norm, true);
}

/*
 * The tensor's alignment, if it is less than the contract needs. One that is not there yet, as in a
 * warm-up, is taken to be dense at an aligned address.
 */
static int alignment_of(const Contract *contract, const Problem *problem, const int64_t *values,
                        Tensor t)
{
    const TensorSpec *spec = &contract->tensors[t];
    if (!spec->used)
        return FULL_ALIGNMENT;
    sm100emit_tensor tensor = *problem_tensor(problem, t);
    if (!tensor.data)
        tensor = (sm100emit_tensor){.data = &(max_align_t){0}};
    TensorView view = view_of(spec, &tensor, values);
    int alignment = view_alignment(&view, FULL_ALIGNMENT);
    return alignment >= spec->alignment ? FULL_ALIGNMENT : MAX(alignment, CEIL_DIV(view.bits, 8));
}

typedef struct {
    int a, b, c, b_scales;
} Alignments;

static Status plan_aligned(Plan *plan, const Config *said, Config *config, Alignments alignments,
                           const PlanOptions *options, Error *err)
{
    if (!config_is_set(said, FIELD_ALIGNMENT)) {
        infer(said, FIELD_A_ALIGNMENT, &config->a_alignment, alignments.a);
        if (said->kind != KIND_ROWWISE)
            infer(said, FIELD_B_ALIGNMENT, &config->b_alignment, alignments.b);
        infer(said, FIELD_C_ALIGNMENT, &config->c_alignment, alignments.c);
    }
    if (field_info[FIELD_B_SCALE_ALIGNMENT].kinds >> said->kind & 1)
        infer(said, FIELD_B_SCALE_ALIGNMENT, &config->b_scale_alignment, alignments.b_scales);
    return plan_make(plan, config, options, err);
}

/* Only a plan knows the tensors' shapes, so the first assumes the best and a second may follow. */
static Status plan_for_tensors(Plan *plan, const Config *said, Config config,
                               const Problem *problem, const PlanOptions *options, Error *err)
{
    Alignments best = {FULL_ALIGNMENT, FULL_ALIGNMENT, FULL_ALIGNMENT, FULL_ALIGNMENT};
    TRY(plan_aligned(plan, said, &config, best, options, err));

    int64_t values[MAX_FORMULAS];
    problem_measure(&plan->contract, problem, values);
    int of[TENSOR_COUNT];
    for (Tensor t = 0; t < TENSOR_COUNT; t++)
        of[t] = alignment_of(&plan->contract, problem, values, t);
    Alignments real = {MIN(of[TENSOR_A], of[TENSOR_NORM_WEIGHT]), of[TENSOR_B2],
                       MIN(MIN(of[TENSOR_C], of[TENSOR_RESIDUAL]), of[TENSOR_BIAS2]),
                       FULL_ALIGNMENT};
    if (plan->config.b_scale_alignment != AUTO)
        real.b_scales = MIN(MIN(of[TENSOR_SCALE_B], of[TENSOR_SCALE_B2]),
                            2 * MIN(of[TENSOR_ZERO_B], of[TENSOR_ZERO_B2]));
    for (int i = 0; i < MAX_B_PARTS; i++) {
        real.b = MIN(real.b, of[tensor_part(TENSOR_B, i)]);
        real.c = MIN(real.c, of[tensor_part(TENSOR_BIAS, i)]);
    }
    if (plan->contract.joins_parts && !problem_parts_join(problem))
        config.b_alignment = real.b = MIN(real.b, FULL_ALIGNMENT / 2); /* so that threads copy */
    if (MIN(MIN(real.a, real.b), MIN(real.c, real.b_scales)) == FULL_ALIGNMENT)
        return SM100EMIT_OK;
    return plan_aligned(plan, said, &config, real, options, err);
}

/* Where both operands are K rows, as in a weight's gradient, K counts tokens and changes like M. */
Status choose_plan(Plan *plan, const Config *said, const Problem *problem,
                   const PlanOptions *options, Error *err)
{
    Config config = *said;
    infer_operation(said, problem, &config);
    bool counts_tokens = config.kind == KIND_GEMM && config.transpose_a && !config.transpose_b &&
                         config.k != said->k && !table_find(options->table, &config);
    if (!counts_tokens)
        return plan_for_tensors(plan, said, config, problem, options, err);
    config.k = power_of_two_above(config.k);
    TRY(plan_for_tensors(plan, said, config, problem, options, err));
    plan->config.k = AUTO;
    return plan_make(plan, &plan->config, options, err);
}
