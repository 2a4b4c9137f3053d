#include "src/plan/gemm/problem.h"
#include "src/plan/gemm/terms.h"
#include "src/plan/gemm/weight_only.h"

static const char *const by_default = "the default";

void settle_types(Planning *p)
{
    Config *c = p->config, usual = *c;
    fill_defaults_for_target(&usual);
    settle(p, FIELD_WEIGHT_ONLY, usual.weight_only, "nothing else is possible");
    settle(p, FIELD_GROUP_SIZE, usual.group_size, by_default);
    settle(p, FIELD_SCALE_TYPE, usual.scale_type, by_default);
    settle(p, FIELD_A_TYPE, usual.a_type, by_default);
    settle(p, FIELD_B_TYPE, usual.b_type, by_default);
    settle(p, FIELD_C_TYPE, usual.c_type, by_default);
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
    TRY(check_weight_only(p));
    TRY(check_format(p, p->a, FIELD_A_TYPE));
    const MmaOp *elsewhere = mma_for(NULL, p->a, p->b);
    if (!elsewhere)
        return REFUSE(p, FIELD_B_TYPE, "%s cannot be multiplied by a_type %s; try %s",
                      type_name(c->b_type), type_name(c->a_type), type_name(c->a_type));
    if (!p->mma)
        return REFUSE(p, elsewhere->scale_block ? FIELD_SCALING : FIELD_A_TYPE,
                      "%s cannot multiply it; that needs %s, or weight_only with a 16-bit A",
                      target, target_with(1U << elsewhere->family, elsewhere->needs));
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
    settle(p, FIELD_EPILOGUE, EPILOGUE_NONE, by_default);
    static const Field clamps[] = {FIELD_SWIGLU_LIMIT, FIELD_SWIGLU_ALPHA, FIELD_SWIGLU_UP_OFFSET};
    for (int i = 0; i < COUNT_OF(clamps); i++)
        if (c->epilogue != EPILOGUE_SWIGLU_CLAMPED && config_is_set(c, clamps[i]))
            return REFUSE(p, clamps[i], "has no effect unless epilogue is swiglu_clamped");
    if (!epilogue_is_gated(c->epilogue))
        return not_applicable(p, FIELD_GATE_UP_LAYOUT, LAYOUT_PAIRS,
                              "only a gated epilogue, such as swiglu, has gate and up rows");

    if (c->swap_ab == true && c->gate_up_layout == AUTO && !p->b.widened)
        return REFUSE(p, FIELD_SWAP_AB,
                      "swapped gated weights come in two orders, so name gate_up_layout: pairs if "
                      "row 2i is a gate and row 2i+1 its up, or blocks8 if eight gate rows "
                      "alternate with their eight up rows");
    settle(p, FIELD_GATE_UP_LAYOUT, LAYOUT_PAIRS, by_default);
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
        return not_applicable(p, FIELD_BIAS_LAYOUT, LAYOUT_PAIRS,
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
    if (p->b.scales != UNSCALED || p->b.widened || !c->transpose_b)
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

void settle_alignment(Planning *p, Field field, DataType type, int row_length)
{
    int bits = type_bits(type), promised = p->config->alignment;
    int dense =
        row_length == AUTO ? 16 : power_of_two_in(stored_length(type, row_length) * bits / 8, 16);
    if (promised != AUTO)
        settle(p, field, promised, "as alignment");
    settle(p, field, dense, dense < 16 ? "dense rows allow no more" : by_default);
    int *member = FIELD_IN(p->config, field);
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
        return REFUSE(p, FIELD_NUM_EXPERTS, "a grouped GEMM must say how many groups");

    int features = c->n != AUTO && epilogue_is_gated(c->epilogue) ? c->n / 2 : c->n;
    settle_alignment(p, FIELD_A_ALIGNMENT, c->a_type, c->transpose_a ? AUTO : c->k);
    settle_alignment(p, FIELD_B_ALIGNMENT, c->b_type, c->transpose_b ? c->k : c->n);
    settle_scale_alignment(p, c->k, c->k);
    settle_alignment(p, FIELD_C_ALIGNMENT, c->c_type, features);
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

int callers_alignment(const Config *c, Tensor operand)
{
    return operand == TENSOR_A ? c->a_alignment : c->b_alignment;
}

int loaded_alignment(const Config *c, Tensor operand)
{
    int repacked = operand == TENSOR_A ? c->repack_a : c->repack_b;
    return repacked == true ? FULL_ALIGNMENT : callers_alignment(c, operand);
}

bool needs_cp_async(const Planning *p, Tensor operand)
{
    const Config *c = p->config;
    if (operand == TENSOR_A)
        return loaded_alignment(c, operand) < 16 ||
               p->bindings[TENSOR_ARG(TENSOR_ROW_INDEX, PART_DATA)] != UNBOUND;
    /* No tensor map can interleave the two halves of a row, and a box has 8 rows at least. */
    return loaded_alignment(c, operand) < 16 || parts_grain(c) < 8 ||
           (c->gate_up_layout == LAYOUT_HALVES && !c->transpose_b);
}
