/* Turns a random product into one of the kinds that are made of several kernels. */
#include "src/base/math.h"
#include "tests/property/draw.h"

/* The product's inputs become what the row-wise kernel writes. */
static void draw_rowwise(Draw *draw, const Config *product)
{
    Config *c = &draw->config;
    bool quantizes = type_bits(product->a_type) < 16;
    c->c_type = quantizes ? product->a_type : AUTO;
    c->use_norm |= !quantizes;
    c->scaling = (int)scaling_preset(c->scaling)->of_a;
    if (!quantizes && c->a_type == TYPE_BF16 && one_in(draw, 2)) {
        *(one_in(draw, 2) ? &c->a_type : &c->c_type) = TYPE_BF12;
        c->use_norm = false;
    }
    draw->spec.n = 0;
    draw->spec.m = MIN(draw->spec.m, 150);
}

static void draw_feed_forward(Draw *draw, const Config *product)
{
    Config *c = &draw->config;
    static const Field of_weights[] = {
        FIELD_WEIGHT_ONLY,     FIELD_B_TYPE,         FIELD_GROUP_SIZE,       FIELD_SCALE_TYPE,
        FIELD_USE_ZERO_POINTS, FIELD_SHUFFLED_CODES, FIELD_B_SCALE_ALIGNMENT};
    for (int i = 0; i < COUNT_OF(of_weights) && product->weight_only == true; i++)
        config_copy_field(c, product, of_weights[i]);
    if (type_bits(product->a_type) < 16) {
        c->b_type = product->a_type;
        c->fast_accum = product->fast_accum;
        if (c->scaling == SCALING_NVFP4 || c->scaling == SCALING_NONE ||
            c->scaling == SCALING_TENSOR || c->scaling == SCALING_TENSOR_ROW)
            c->scaling = c->scaling == SCALING_NVFP4 ? SCALING_MXFP4 : SCALING_ROW;
    }
    c->epilogue =
        PICK(draw, EPILOGUE_SWIGLU, EPILOGUE_GEGLU, EPILOGUE_GEGLU_TANH, EPILOGUE_SWIGLU_CLAMPED);
    c->gate_up_layout = between(draw, LAYOUT_PAIRS, LAYOUT_HALVES);
    c->use_bias = one_in(draw, 3);
    c->use_residual = one_in(draw, 2);
    int multiple = MAX(c->gate_up_layout == LAYOUT_BLOCKS8 ? 8 : 1, row_multiple_for(c));
    draw->spec.n = ROUND_UP(CEIL_DIV(draw->spec.n, 2), multiple);
    if (c->kind == KIND_MLP)
        return;
    c->id_type = PICK(draw, TYPE_I32, TYPE_I64);
    c->topk_weight_type = PICK(draw, TYPE_F32, TYPE_F32, TYPE_BF16, TYPE_F16);
    c->use_expert_map = one_in(draw, 3);
    if (c->use_expert_map)
        c->index_type = PICK(draw, TYPE_I32, TYPE_I64);
    if (!c->use_norm && (!c->scaling || c->weight_only == true))
        c->gather_in_loads = PICK(draw, AUTO, false, true);
}

static void draw_flatmm(Draw *draw)
{
    Config *c = &draw->config;
    c->scaling = SCALING_NONE;
    c->scale_layout = SCALES_STRIDED;
    c->use_norm = false;
    c->c_type = PICK(draw, AUTO, AUTO, TYPE_F32);
    if (one_in(draw, 2))
        c->block_tile_shape =
            (Shape){8 * between(draw, 1, 8), PICK(draw, 64, 128), 64 * between(draw, 2, 8)};
}

static void draw_experts(Draw *draw)
{
    Config *c = &draw->config;
    c->num_experts = PICK(draw, 1, 2, 3, 6, 8, 33);
    c->top_k = PICK(draw, 1, 2, 2, 3, 4, 8, between(draw, 1, 16));
    bool can_add = c->a_type == TYPE_F16 || target_info(c->target)->capability >= 90;
    c->atomics = one_in(draw, 3) && can_add;
    draw->spec.m = CEIL_DIV(draw->spec.m, c->top_k);
    draw->spec.arrangement |= PICK(draw, 0, ARRANGE_UNEVEN, ARRANGE_UNEVEN, ARRANGE_ONE_EXPERT);
}

void draw_layer(Draw *draw)
{
    const Config product = draw->config;
    bool old = target_info(product.target)->family == FAMILY_SM80;
    Config *c = &draw->config;
    config_init(c);
    c->alignment = product.alignment;
    c->a_alignment = product.a_alignment;
    c->b_alignment = product.b_alignment;
    c->c_alignment = product.c_alignment;
    c->target = product.target;
    c->kind =
        PICK(draw, KIND_ROWWISE, KIND_MLP, KIND_MOE, KIND_MOE, old ? KIND_MOE : KIND_FLATMM_SN);
    if (product.weight_only == true)
        c->kind = PICK(draw, KIND_MLP, KIND_MOE);
    c->a_type =
        product.b_type == TYPE_BF12 ? TYPE_BF16 : PICK(draw, TYPE_BF16, TYPE_BF16, TYPE_F16);
    c->scaling = product.scaling;
    c->scale_layout = product.scale_layout;
    c->use_norm = one_in(draw, 3);
    c->weights_constant = product.weights_constant;
    c->max_sms = product.max_sms;
    draw->spec.batch = 1;

    if (c->kind == KIND_ROWWISE) {
        c->b_alignment = AUTO;
        draw_rowwise(draw, &product);
    } else {
        c->transpose_b = product.transpose_b;
        if (c->kind != KIND_MLP)
            draw_experts(draw);
        if (c->kind == KIND_FLATMM_SN)
            draw_flatmm(draw);
        else
            draw_feed_forward(draw, &product);
    }
    c->norm_offset = c->use_norm && one_in(draw, 3);
    c->m = product.m == AUTO ? AUTO : (int)draw->spec.m;
    c->n = product.n == AUTO ? AUTO : (int)draw->spec.n;
    c->k = product.k;
    if (c->kind == KIND_MLP && has(draw, FEATURE_PARTS) && !c->scaling && c->b_type == AUTO &&
        c->transpose_b) {
        c->gate_up_layout = LAYOUT_HALVES;
        c->b_part2_rows = c->n = (int)draw->spec.n;
    }
    if (has(draw, FEATURE_WILD))
        draw_wild_choices(draw);
}
