/* What a product computes: its types, layouts and alignments, and the tensors that it takes. */
#include "src/plan/planning.h"

static const char *const by_default = "the default";

void settle_types(Planning *p)
{
    Config *c = p->config, usual = *c;
    config_fill_defaults(&usual);
    SETTLE(p, a_type, FIELD_A_TYPE, usual.a_type, by_default);
    SETTLE(p, b_type, FIELD_B_TYPE, usual.b_type, by_default);
    SETTLE(p, c_type, FIELD_C_TYPE, usual.c_type, by_default);
    p->a = config_format(c, false, c->a_type);
    p->b = config_format(c, true, c->b_type);
    p->mma = mma_for(p->target, p->a, p->b);
}

Status check_format(Planning *p, Format format, Field field)
{
    const Config *c = p->config;
    DataType usual = scaling_preset(c->scaling)->a.type;
    int bits = type_bits(format.type);
    if (bits == 4 && type_bits(usual) != 4)
        return REFUSE(p, FIELD_SCALING, "e2m1 needs block scales; try mxfp4 or nvfp4");
    if (format.scales != UNSCALED && bits != type_bits(usual))
        return REFUSE(p, field, "%s does not go with scaling = %s; try %s", type_name(format.type),
                      config_word(FIELD_SCALING, c->scaling), type_name(usual));
    if (format.tiled && !is_microscaled(format))
        return REFUSE(p, FIELD_SCALE_LAYOUT, "only mxfp8, mxfp4 and nvfp4 scales come in tiles");
    if (bits == 4 && c->k != AUTO && c->k % 2)
        return REFUSE(p, FIELD_K, "e2m1 packs two values in a byte, so K must be even");
    return SM100EMIT_OK;
}

Status resolve_types(Planning *p)
{
    const Config *c = p->config;
    const char *target = config_word(FIELD_TARGET, c->target);
    settle_types(p);
    TRY(check_format(p, p->a, FIELD_A_TYPE));
    const MmaOp *elsewhere = mma_for(NULL, p->a, p->b);
    if (!elsewhere)
        return REFUSE(p, FIELD_B_TYPE, "%s cannot be multiplied by a_type %s; try %s",
                      type_name(c->b_type), type_name(c->a_type), type_name(c->a_type));
    if (!p->mma)
        return REFUSE(p, elsewhere->scale_block ? FIELD_SCALING : FIELD_A_TYPE,
                      "%s cannot multiply it; that needs %s", target,
                      target_with(1U << elsewhere->family, elsewhere->needs));
    if (!p->mma->transposes && (c->transpose_a || !c->transpose_b))
        return REFUSE(p, c->transpose_a ? FIELD_TRANSPOSE_A : FIELD_TRANSPOSE_B,
                      "on %s, %s needs A as [M,K] and B as [N,K]", target, type_name(c->a_type));
    if (type_bits(c->c_type) < 16)
        return REFUSE(p, FIELD_C_TYPE, "the output is bf16, f16 or f32");
    if (c->fast_accum && type_bits(c->a_type) == 16)
        return REFUSE(p, FIELD_FAST_ACCUM, "it is for FP8; leave it out");
    return SM100EMIT_OK;
}

static Status resolve_gating(Planning *p)
{
    Config *c = p->config;
    SETTLE(p, epilogue, FIELD_EPILOGUE, EPILOGUE_NONE, by_default);
    static const Field clamps[] = {FIELD_SWIGLU_LIMIT, FIELD_SWIGLU_ALPHA, FIELD_SWIGLU_UP_OFFSET};
    for (int i = 0; i < COUNT_OF(clamps); i++)
        if (c->epilogue != EPILOGUE_SWIGLU_CLAMPED && config_is_set(c, clamps[i]))
            return REFUSE(p, clamps[i], "has no effect unless epilogue is swiglu_clamped");
    if (!epilogue_is_gated(c->epilogue))
        return not_applicable(p, &c->gate_up_layout, FIELD_GATE_UP_LAYOUT, LAYOUT_PAIRS,
                              "only a gated epilogue, such as swiglu, has gate and up rows");

    if (c->swap_ab == true && c->gate_up_layout == AUTO)
        return REFUSE(p, FIELD_SWAP_AB,
                      "swapped gated weights come in two orders, so name gate_up_layout: pairs if "
                      "row 2i is a gate and row 2i+1 its up, or blocks8 if eight gate rows "
                      "alternate with their eight up rows");
    SETTLE(p, gate_up_layout, FIELD_GATE_UP_LAYOUT, LAYOUT_PAIRS, by_default);
    int multiple = c->gate_up_layout == LAYOUT_BLOCKS8 ? 16 : 2;
    if (c->n != AUTO && c->n % multiple)
        return REFUSE(p, FIELD_N, "gate and up rows in %s need a multiple of %d; try %d",
                      config_word(FIELD_GATE_UP_LAYOUT, c->gate_up_layout), multiple,
                      ROUND_UP(c->n, multiple));
    return SM100EMIT_OK;
}

static Status resolve_bias(Planning *p)
{
    Config *c = p->config;
    if (!c->use_bias || !epilogue_is_gated(c->epilogue))
        return not_applicable(p, &c->bias_layout, FIELD_BIAS_LAYOUT, LAYOUT_PAIRS,
                              "it needs use_bias and a gated epilogue");
    if (c->bias_layout == LAYOUT_BLOCKS8 && c->gate_up_layout != LAYOUT_BLOCKS8)
        return REFUSE(p, FIELD_BIAS_LAYOUT, "a bias comes in blocks8 only with such weights");
    return SM100EMIT_OK;
}

static Status resolve_parts(Planning *p)
{
    const Config *c = p->config;
    if (c->b_part2_rows == AUTO && c->b_part3_rows != AUTO)
        return REFUSE(p, FIELD_B_PART3_ROWS, "it needs b_part2_rows");
    if (c->b_part2_rows == AUTO)
        return SM100EMIT_OK;
    if (p->b.scales != UNSCALED || !c->transpose_b)
        return REFUSE(p, FIELD_B_PART2_ROWS, "weights in parts are [N,K], without scales");
    if (c->n == AUTO || c->n - c->b_part2_rows <= MAX(c->b_part3_rows, 0))
        return REFUSE(p, FIELD_N, "it must be given, and count the rows of all parts of B");
    bool in_halves = c->gate_up_layout == LAYOUT_HALVES && c->bias_layout != LAYOUT_PAIRS &&
                     c->b_part2_rows == c->n / 2 && c->b_part3_rows == AUTO;
    if (epilogue_is_gated(c->epilogue) && !in_halves)
        return REFUSE(p, FIELD_B_PART2_ROWS,
                      "gated weights part into gates and ups; try %d, with gate_up_layout = halves",
                      c->n / 2);
    return SM100EMIT_OK;
}

void settle_alignment(Planning *p, int *member, Field field, DataType type, int row_length)
{
    int bits = type_bits(type), promised = p->config->alignment;
    int dense = row_length == AUTO ? 16 : power_of_two_in((int64_t)row_length * bits / 8, 16);
    if (promised != AUTO)
        settle(p, member, field, promised, "as alignment");
    settle(p, member, field, dense, dense < 16 ? "dense rows allow no more" : by_default);
    *member = MAX(*member, bits / 8);
}

Status resolve_problem(Planning *p)
{
    Config *c = p->config;
    TRY(resolve_types(p));
    TRY(resolve_gating(p));
    TRY(resolve_bias(p));
    TRY(resolve_parts(p));
    list_terms(p);
    if (c->m_end != AUTO && c->m_end <= MAX(c->m, 0))
        return REFUSE(p, FIELD_M_END, "the range [M, M_end) is empty; try %d", MAX(c->m, 0) + 1);
    if (c->kind == KIND_GROUPED && c->num_experts == AUTO)
        return REFUSE(p, FIELD_NUM_EXPERTS, "a grouped product must say how many groups");

    int features = c->n != AUTO && epilogue_is_gated(c->epilogue) ? c->n / 2 : c->n;
    settle_alignment(p, &c->a_alignment, FIELD_A_ALIGNMENT, c->a_type,
                     c->transpose_a ? AUTO : c->k);
    settle_alignment(p, &c->b_alignment, FIELD_B_ALIGNMENT, c->b_type,
                     c->transpose_b ? c->k : c->n);
    settle_alignment(p, &c->c_alignment, FIELD_C_ALIGNMENT, c->c_type, features);
    return SM100EMIT_OK;
}

Parts parts_of(const Config *c, int rows)
{
    int second = MAX(c->b_part2_rows, 0), third = MAX(c->b_part3_rows, 0);
    return (Parts){1 + !!second + !!third, {0, rows - third - second, rows - third, rows}};
}

int parts_grain(const Config *c)
{
    Parts parts = parts_of(c, c->n);
    int begins = 0;
    for (int i = 1; i < parts.count && !epilogue_is_gated(c->epilogue); i++)
        begins |= parts.begin[i];
    return power_of_two_in(begins, 256);
}

bool needs_copier(const Planning *p, Tensor operand)
{
    const Config *c = p->config;
    if (operand == TENSOR_A)
        return loaded_alignment(c, operand) < 16 ||
               p->bindings[TENSOR_ARG(TENSOR_ROW_INDEX, PART_DATA)] != UNBOUND;
    /* No tensor map can interleave the two halves of a row, and a box has 8 rows at least. */
    return loaded_alignment(c, operand) < 16 || parts_grain(c) < 8 ||
           (c->gate_up_layout == LAYOUT_HALVES && !c->transpose_b);
}

static TensorSpec tensor_spec(DataType type, Term batches, Term rows, Term columns)
{
    TensorSpec spec = {.used = true, .type = type, .alignment = MAX(type_bits(type) / 8, 1)};
    spec.batches = batches;
    spec.rows = rows;
    spec.columns = columns;
    return spec;
}

TensorSpec *declare_tensor(Planning *p, Tensor tensor, DataType type, Term batches, Term rows,
                           Term columns)
{
    TensorSpec *spec = &p->contract->tensors[tensor];
    *spec = tensor_spec(type, batches, rows, columns);
    return spec;
}

TensorSpec scale_spec(Planning *p, Format format, Term batches, Term rows, Term depth)
{
    Term columns = format.scales == PER_BLOCK ? f_cdiv_int(p, depth, format.block_k) : ONE;
    rows = format.scales == PER_TENSOR ? ONE : f_cdiv_int(p, rows, MAX(format.block_rows, 1));
    if (format.scales == PER_TENSOR && p->config->kind == KIND_GEMM)
        batches = ONE;
    if (format.tiled) {
        Term tiles = f_mul(p, f_cdiv_int(p, rows, SCALE_TILE_ROWS),
                           f_cdiv_int(p, columns, SCALE_TILE_COLUMNS));
        rows = ONE;
        columns = f_mul_int(p, tiles, SCALE_TILE_BYTES);
    }
    TensorSpec spec = tensor_spec(format.scale_type, batches, rows, columns);
    spec.strided = !format.tiled;
    spec.alignment = format.tiled ? FULL_ALIGNMENT : spec.alignment;
    return spec;
}

void declare_parts(Planning *p, int rows)
{
    TensorSpec *t = p->contract->tensors;
    Parts parts = parts_of(p->config, rows);
    for (int i = 0; parts.count > 1 && i < parts.count; i++) {
        TensorSpec *weights = &t[tensor_part(TENSOR_B, i)], *bias = &t[tensor_part(TENSOR_BIAS, i)];
        *weights = t[TENSOR_B];
        *bias = t[TENSOR_BIAS];
        weights->rows = bias->columns = f_int(p, parts.begin[i + 1] - parts.begin[i]);
    }
}

void declare_gemm_tensors(Planning *p)
{
    const Config *c = p->config;
    bool grouped = c->kind == KIND_GROUPED, gated = epilogue_is_gated(c->epilogue);
    Term m = argument(p, ARG_M), n = argument(p, ARG_N), k = argument(p, ARG_K);
    Term features = f_cdiv_int(p, n, gated ? 2 : 1);
    Term batches = grouped ? ONE : argument(p, ARG_BATCH);
    Term weight_batches = grouped ? f_int(p, c->num_experts) : batches;

    p->contract->batched = !grouped;
    p->contract->uses_alpha = c->use_alpha;
    p->contract->n_multiple = c->gate_up_layout == LAYOUT_BLOCKS8 ? 16 : gated ? 2 : 1;
    p->contract->k_multiple = CEIL_DIV(8, type_bits(c->a_type));

    TensorSpec *t = p->contract->tensors;
    declare_tensor(p, TENSOR_A, c->a_type, batches, c->transpose_a ? k : m, c->transpose_a ? m : k);
    declare_tensor(p, TENSOR_B, c->b_type, weight_batches, c->transpose_b ? n : k,
                   c->transpose_b ? k : n);
    declare_tensor(p, TENSOR_C, c->c_type, batches, m, features)->written = true;
    t[TENSOR_A].alignment = c->a_alignment;
    t[TENSOR_B].alignment = c->b_alignment;
    t[TENSOR_B].constant = c->weights_constant;
    t[TENSOR_C].alignment = c->c_alignment;

    if (p->a.scales != UNSCALED)
        t[TENSOR_SCALE_A] = scale_spec(p, p->a, batches, m, k);
    if (p->b.scales != UNSCALED)
        t[TENSOR_SCALE_B] = scale_spec(p, p->b, weight_batches, n, k);
    FOR_TERMS(term, p->terms) {
        const Term shapes[][3] = {[AXIS_SCALAR] = {ONE, ONE, ONE},
                                  [AXIS_TOKEN] = {batches, ONE, m},
                                  [AXIS_WEIGHT] = {grouped ? weight_batches : ONE, ONE, n},
                                  [AXIS_ELEMENT] = {batches, m, features}};
        const Term *shape = shapes[term->axis];
        if (term->tensor == NO_TENSOR || t[term->tensor].used)
            continue;
        TensorSpec *spec =
            declare_tensor(p, term->tensor, term->type, shape[0], shape[1], shape[2]);
        spec->optional = term->optional;
        spec->per_expert = grouped && term->axis == AXIS_WEIGHT;
        if (term->axis != AXIS_SCALAR && term->type == (DataType)c->c_type) /* read in pairs */
            spec->alignment = MIN(c->c_alignment, 2 * spec->alignment);
    }
    declare_parts(p, c->n);
    if (grouped) {
        declare_tensor(p, TENSOR_OFFSETS, c->index_type, ONE, ONE, weight_batches);
        t[TENSOR_B].per_expert = t[TENSOR_SCALE_B].per_expert = true;
    }
}
