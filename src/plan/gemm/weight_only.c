#include "src/plan/gemm/weight_only.h"

#define BIT(name) (1U << (name))
enum { INT4 = BIT(TYPE_INT4), INTS = INT4 | BIT(TYPE_INT8), E2M1 = BIT(TYPE_E2M1) };
enum { FP8 = BIT(TYPE_E4M3) | BIT(TYPE_E5M2), BF16 = BIT(TYPE_BF16), F16 = BIT(TYPE_F16) };
enum {
    BF12 = BIT(TYPE_BF12),
    UE8M0 = BIT(TYPE_UE8M0),
    E4M3 = BIT(TYPE_E4M3),
    NO_BLOCKS = 1 << 30,
    ANY = ~0
};

/* clang-format off */
static const int codes_by_scaling[] = {
    [SCALING_NONE] = FP8 | BF12, [SCALING_TENSOR] = FP8 | INTS, [SCALING_ROW] = FP8 | INTS,
    [SCALING_GROUP] = FP8 | INTS, [SCALING_BLOCK128] = FP8,     [SCALING_MXFP8] = FP8,
    [SCALING_MXFP4] = E2M1,      [SCALING_NVFP4] = E2M1,
};

/*
 * The first row that fits is taken. All round a weight once. Those for shuffled codes save an
 * instruction, and hold only for scales from 2^-100 to 2^10, which whoever shuffles must check.
 */
static const struct {
    int codes, scales, activations;
    bool is_for_shuffled;
    WideningRecipe recipe;
} recipes[] = {
    {BF12,       NO_BLOCKS, BF16, false, {WIDEN_BY_SCALE,     TYPE_BF16, 0,   0}},
    {INT4,       BF16,      BF16, true,  {WIDEN_IN_ONE_FMA,   TYPE_BF16, 133, 16}},
    {INTS,       BF16,      BF16, false, {WIDEN_BY_SCALE,     TYPE_BF16, 6,   0}},
    {INT4,       F16,       BF16, false, {WIDEN_BY_TWO_PARTS, TYPE_BF16, 6,   0}},
    {INTS,       NO_BLOCKS, BF16, false, {WIDEN_AS_THEY_ARE,  TYPE_BF16, 6,   6}},
    {INTS | FP8, F16,       F16,  false, {WIDEN_BY_SCALE,     TYPE_F16,  0,   0}},
    {INTS | FP8, NO_BLOCKS, F16,  false, {WIDEN_AS_THEY_ARE,  TYPE_F16,  0,   0}},
    {INTS | FP8, ANY,       ANY,  false, {WIDEN_THROUGH_F32,  TYPE_F16,  0,   0}},
    {E2M1,       UE8M0,     BF16, true,  {WIDEN_BY_SCALE,     TYPE_BF16, 126, 16}},
    {E2M1,       UE8M0,     BF16, false, {WIDEN_BY_SCALE,     TYPE_BF16, 0,   0}},
    {E2M1,       E4M3,      BF16, false, {WIDEN_BY_SCALE,     TYPE_BF16, 126, 7}},
    {E2M1,       E4M3,      F16,  false, {WIDEN_BY_SCALE,     TYPE_F16,  14,  7}},
    {E2M1,       ANY,       ANY,  false, {WIDEN_THROUGH_F32,  TYPE_BF16, 0,   0}},
};
/* clang-format on */

WideningRecipe widening_recipe(Format weights, DataType activations)
{
    unsigned scales = widens_with_scales(weights) ? BIT(weights.scale_type) : NO_BLOCKS;
    bool is_quick = weights.shuffled && !weights.has_zero_points;
    int i = 0;
    while (i + 1 < COUNT_OF(recipes) &&
           !(recipes[i].codes & BIT(weights.type) && recipes[i].scales & scales &&
             recipes[i].activations & BIT(activations) &&
             (is_quick || !recipes[i].is_for_shuffled)))
        i++;
    return recipes[i].recipe;
}

enum { SMALLEST_GROUP = 32, SHUFFLED_RUN = 32 };

static Status check_group_keys(Planning *p)
{
    const Config *c = p->config;
    if (c->scaling != SCALING_GROUP) {
        TRY(not_applicable(p, FIELD_GROUP_SIZE, AUTO, "it needs scaling = group"));
        TRY(not_applicable(p, FIELD_SCALE_TYPE, AUTO, "it needs scaling = group"));
    } else if (!p->b.widened) {
        return REFUSE(p, FIELD_SCALING, "groups are for weight_only");
    } else if (c->group_size < SMALLEST_GROUP || !is_power_of_two(c->group_size)) {
        return REFUSE(p, FIELD_GROUP_SIZE,
                      "it must be a power of two from %d; try %d, and repeat the scales to suit",
                      SMALLEST_GROUP,
                      MAX(power_of_two_in(c->group_size, MAX_SIZE), SMALLEST_GROUP));
    }
    if (c->use_zero_points && !(c->scaling == SCALING_GROUP && type_is_integer_code(c->b_type)))
        return REFUSE(p, FIELD_USE_ZERO_POINTS, "they are for int4 and int8 with scaling = group");
    if (c->shuffled_codes && !(p->b.widened && type_bits(c->b_type) == 4))
        return REFUSE(p, FIELD_SHUFFLED_CODES, "they are for 4-bit weights with weight_only");
    if (widens_with_scales(p->b))
        return SM100EMIT_OK;
    return not_applicable(p, FIELD_B_SCALE_ALIGNMENT, FULL_ALIGNMENT,
                          "it is for block scales with weight_only");
}

Status check_weight_only(Planning *p)
{
    const Config *c = p->config;
    const char *scaling = config_word(FIELD_SCALING, c->scaling);
    TRY(check_group_keys(p));
    if (c->a_type == TYPE_BF12)
        return REFUSE(p, FIELD_A_TYPE, "bf12 is for weights; try b_type = bf12");
    if (!p->b.widened && (type_is_integer_code(c->b_type) || c->b_type == TYPE_BF12))
        return REFUSE(p, FIELD_B_TYPE, "%s is for weight_only", type_name(c->b_type));
    if (!p->b.widened)
        return SM100EMIT_OK;

    if (type_bits(c->a_type) != 16)
        return REFUSE(p, FIELD_A_TYPE, "with weight_only, A is bf16 or f16");
    if (c->b_type == TYPE_BF12 && c->a_type != TYPE_BF16)
        return REFUSE(p, FIELD_A_TYPE, "bf12 weights are bf16's values; try bf16");
    if (type_bits(c->b_type) == 16)
        return REFUSE(p, FIELD_WEIGHT_ONLY,
                      "the weights have 16 bits already; name b_type or scaling");
    if (!codes_by_scaling[c->scaling])
        return REFUSE(p, FIELD_SCALING, "with weight_only, A has no scales; try row or tensor");
    if (!(codes_by_scaling[c->scaling] & BIT(c->b_type)))
        return REFUSE(p, FIELD_SCALING, "%s does not go with %s weights; try %s", scaling,
                      type_name(c->b_type),
                      c->b_type == TYPE_E2M1   ? "mxfp4 or nvfp4"
                      : c->b_type == TYPE_BF12 ? "none"
                                               : "group or row");
    if (p->b.tiled)
        return REFUSE(p, FIELD_SCALE_LAYOUT, "with weight_only, scales lie row by row");
    if (!c->transpose_b)
        return REFUSE(p, FIELD_TRANSPOSE_B, "with weight_only, B is [N,K]");
    if (c->swap_ab == false)
        return REFUSE(p, FIELD_SWAP_AB, "only the MMA's first operand can come from registers");
    return check_row_length(p, FIELD_K);
}

/* Only blocks of FP8 may be cut short: its code 0, which fills a K tile, is the weight 0. */
int row_multiple(Format weights)
{
    bool has_whole_blocks = widens_with_scales(weights) && weights.scale_type != TYPE_F32;
    int multiple = has_whole_blocks ? weights.block_k : CEIL_DIV(8, type_bits(weights.type));
    return MAX(multiple, weights.shuffled ? SHUFFLED_RUN : 1);
}

Status check_row_length(Planning *p, Field field)
{
    int length = *(const int *)FIELD_IN(p->config, field), multiple = row_multiple(p->b);
    if (length == AUTO || length % multiple == 0)
        return SM100EMIT_OK;
    if (p->config->scaling == SCALING_GROUP && length % SMALLEST_GROUP == 0)
        return REFUSE(p, FIELD_GROUP_SIZE, "%d does not divide %s, which is %d; try %d", multiple,
                      config_key(field), length, power_of_two_in(length, multiple));
    return REFUSE(p, field, "these weights need a multiple of %d; try %d", multiple,
                  ROUND_UP(length, multiple));
}

void settle_scale_alignment(Planning *p, int length, int other_length)
{
    if (!widens_with_scales(p->b))
        return;
    int size = type_bits(p->b.scale_type) / 8, block = p->b.block_k;
    int counts = length == AUTO || other_length == AUTO
                     ? 1
                     : CEIL_DIV(length, block) | CEIL_DIV(other_length, block);
    settle(p, FIELD_B_SCALE_ALIGNMENT, power_of_two_in((int64_t)counts * size, FULL_ALIGNMENT),
           "what dense rows allow");
    p->config->b_scale_alignment = MAX(p->config->b_scale_alignment, size);
}

/* cp.async moves whole words, so a row that is less aligned brings its neighbours' bytes along. */
static void add_table(Gemm *g, Tensor tensor, DataType type, int alignment)
{
    enum { WORD = 4 };
    Widening *w = &g->widening;
    int bytes = w->groups * type_bits(type) / 8, grain = MIN(alignment, bytes);
    GroupTable *table = &w->tables[w->table_count++];
    *table = (GroupTable){tensor, type, g->pipeline.scale_bytes, .piece = MAX(grain, WORD),
                          .shifts = grain < WORD};
    table->pitch = ROUND_UP(bytes + MAX(WORD - grain, 0), WORD);
    g->pipeline.scale_bytes += g->tile.m * table->pitch;
}

void plan_widening(Planning *p)
{
    Gemm *g = p->gemm;
    Widening *w = &g->widening;
    if (!p->b.widened)
        return;
    w->recipe = widening_recipe(p->b, p->a.type);
    w->converts_fp8 =
        target_has(p, HAS_FP8) && (BIT(p->b.type) & FP8 || p->b.scale_type == TYPE_E4M3);
    if (!widens_with_scales(p->b))
        return;
    int alignment = p->config->b_scale_alignment;
    w->groups = CEIL_DIV(g->tile.k, p->b.block_k);
    add_table(g, TENSOR_SCALE_B, p->b.scale_type, alignment);
    if (p->b.has_zero_points)
        add_table(g, TENSOR_ZERO_B, TYPE_INT8, alignment / 2);
}

int widening_registers(Format weights, int chunk, int chunks)
{
    enum { PLACES = 2, FOR_A_TABLE = 7, FOR_EXCEPTIONS = 10 };
    if (weights.type == TYPE_BF12)
        return chunks * chunk / 4 + 3 * chunk / 16 + PLACES + FOR_EXCEPTIONS;
    int pairs = chunk / 4, tables = widens_with_scales(weights) + weights.has_zero_points;
    return chunks * pairs + pairs / (weights.shuffled ? 4 : 1) + PLACES + tables * FOR_A_TABLE;
}

float widening_instructions(Format weights, DataType activations)
{
    static const float scaling[] = {
        [WIDEN_BY_SCALE] = 1, [WIDEN_BY_TWO_PARTS] = 2, [WIDEN_THROUGH_F32] = 3};
    WideningRecipe recipe = widening_recipe(weights, activations);
    float decoding = weights.type == TYPE_E2M1          ? 4 + (float)(recipe.code_shift == 0)
                     : BIT(weights.type) & (FP8 | BF12) ? 2
                                                        : 3;
    float groups = widens_with_scales(weights) ? 16 / (float)weights.block_k +
                                                     2 * (float)(recipe.method == WIDEN_THROUGH_F32)
                                               : 0;
    return decoding - (weights.shuffled ? 0.75F : 0) + scaling[recipe.method] + groups;
}
