/* What a random case computes. choices.c says how. */
#include "tests/property/draw.h"

#include "src/base/math.h"

#define FEATURE_ODDS(name, word, odds) odds,

static Family family_of(const Draw *draw)
{
    return target_info(draw->config.target)->family;
}

static void draw_features(Draw *draw, FeatureMask mask)
{
    static const int odds[] = {FEATURES(FEATURE_ODDS)};
    unsigned ways_to_plan = (2U << FEATURE_ONE_CALL) - 1;
    for (Feature feature = 0; feature < FEATURE_COUNT; feature++)
        draw->features |= (unsigned)one_in(draw, odds[feature]) << feature;
    if (mask.always & ways_to_plan)
        draw->features &= ~ways_to_plan;
    draw->features = (draw->features | mask.always) & ~mask.never;
    if (family_of(draw) != FAMILY_SM100)
        draw->features &= ~(1U << FEATURE_MICROSCALED);
    if (target_info(draw->config.target)->capability < 89)
        draw->features &= ~(1U << FEATURE_FP8);
    draw->one_call = (draw->features & ways_to_plan) == 1U << FEATURE_ONE_CALL;
}

static void draw_narrow_weights(Draw *draw)
{
    Config *c = &draw->config;
    c->weight_only = true;
    c->b_type = PICK(draw, TYPE_INT4, TYPE_INT4, TYPE_INT4, TYPE_INT8, TYPE_E4M3, TYPE_E5M2,
                     TYPE_E2M1, TYPE_E2M1, TYPE_BF12, TYPE_BF12);
    if (c->b_type == TYPE_BF12)
        c->a_type = TYPE_BF16;
    else if (c->b_type == TYPE_E2M1)
        c->scaling = PICK(draw, SCALING_MXFP4, SCALING_NVFP4);
    else if (type_is_integer_code(c->b_type))
        c->scaling =
            PICK(draw, SCALING_GROUP, SCALING_GROUP, SCALING_GROUP, SCALING_ROW, SCALING_TENSOR);
    else
        c->scaling = PICK(draw, SCALING_NONE, SCALING_TENSOR, SCALING_ROW, SCALING_BLOCK128,
                          SCALING_MXFP8, SCALING_GROUP);
    c->shuffled_codes = type_bits(c->b_type) == 4 && one_in(draw, 2);
    c->transpose_a =
        has(draw, FEATURE_TRANSPOSES) && !has(draw, FEATURE_GROUPED) && one_in(draw, 3);
    if (c->scaling != SCALING_GROUP)
        return;
    c->group_size = PICK(draw, AUTO, 32, 64, 128, 512);
    c->scale_type = PICK(draw, AUTO, AUTO, TYPE_BF16, TYPE_F16);
    c->use_zero_points = type_is_integer_code(c->b_type) && one_in(draw, 2);
}

int row_multiple_for(const Config *c)
{
    if (c->weight_only != true)
        return c->a_type == TYPE_E2M1 || c->b_type == TYPE_E2M1 ? 2 : 1;
    if (c->scaling == SCALING_GROUP)
        return c->group_size == AUTO ? 128 : c->group_size;
    if (c->shuffled_codes || c->scaling == SCALING_MXFP4 || c->scaling == SCALING_MXFP8)
        return 32;
    return c->scaling == SCALING_NVFP4 ? 16 : 8 / type_bits(c->b_type);
}

static void draw_types(Draw *draw)
{
    Config *c = &draw->config;
    c->a_type = PICK(draw, TYPE_BF16, TYPE_BF16, TYPE_F16);
    if (has(draw, FEATURE_WEIGHT_ONLY)) {
        draw_narrow_weights(draw);
        return;
    }
    if (has(draw, FEATURE_MICROSCALED)) {
        c->scaling = PICK(draw, SCALING_MXFP8, SCALING_MXFP4, SCALING_NVFP4);
        c->scale_layout = PICK(draw, SCALES_STRIDED, SCALES_TILED);
        c->a_type = c->scaling == SCALING_MXFP8 ? TYPE_E4M3 : TYPE_E2M1;
    } else if (has(draw, FEATURE_FP8)) {
        c->scaling = PICK(draw, SCALING_NONE, SCALING_TENSOR, SCALING_ROW, SCALING_ROW_TENSOR,
                          SCALING_TENSOR_ROW, SCALING_BLOCK128);
        c->a_type = PICK(draw, TYPE_E4M3, TYPE_E4M3, TYPE_E5M2);
        c->fast_accum = one_in(draw, 4);
    }
    if (type_bits(c->a_type) == 8 && one_in(draw, 4))
        c->b_type = PICK(draw, TYPE_E4M3, TYPE_E5M2);
    if (has(draw, FEATURE_TRANSPOSES) && type_bits(c->a_type) == 16) {
        int which = between(draw, 1, 3);
        c->transpose_a = (which & 1) && !has(draw, FEATURE_GROUPED);
        c->transpose_b = !(which & 2);
    }
}

static void draw_epilogue(Draw *draw)
{
    Config *c = &draw->config;
    if (has(draw, FEATURE_EPILOGUE)) {
        c->epilogue = one_in(draw, 2) ? AUTO
                                      : PICK(draw, EPILOGUE_SILU, EPILOGUE_GELU, EPILOGUE_GELU_TANH,
                                             EPILOGUE_RELU);
        c->c_type = PICK(draw, AUTO, TYPE_BF16, TYPE_F16, TYPE_F32);
        c->use_bias = one_in(draw, 2);
        c->use_residual = one_in(draw, 3);
        c->use_alpha = one_in(draw, 3);
    }
    if (has(draw, FEATURE_GATED)) {
        c->epilogue = PICK(draw, EPILOGUE_NONE, EPILOGUE_SWIGLU, EPILOGUE_GEGLU,
                           EPILOGUE_GEGLU_TANH, EPILOGUE_SWIGLU_CLAMPED);
        c->epilogue = MAX(c->epilogue, EPILOGUE_SWIGLU);
        c->gate_up_layout = between(draw, LAYOUT_PAIRS, LAYOUT_HALVES);
        if (c->use_bias && one_in(draw, 3))
            c->bias_layout = PICK(draw, LAYOUT_PAIRS, LAYOUT_HALVES);
        /* No tensor map describes these weights, so they load as unaligned ones do. */
        if (c->gate_up_layout == LAYOUT_HALVES && !has(draw, FEATURE_UNALIGNED))
            c->transpose_b = true;
    }
    if (c->epilogue == EPILOGUE_SWIGLU_CLAMPED && one_in(draw, 2)) {
        c->swiglu_limit = (float)between(draw, 2, 8) / 4;
        c->swiglu_alpha = 1;
        c->swiglu_up_offset = (float)between(draw, -1, 1) / 2;
    }
}

/* Small and large sizes are alike likely, and many lie at or beside the edge of a tile. */
static int draw_size(Draw *draw, int largest, int multiple)
{
    int size = between(draw, 1, MAX(largest >> PICK(draw, 0, 0, 0, 1, 1, 2, 3, 5), 1));
    if (one_in(draw, 3)) {
        int tile = 8 << between(draw, 0, 5);
        size = ROUND_UP(size, tile) + PICK(draw, -1, 0, 0, 0, 1);
    }
    return ROUND_UP(size, multiple);
}

static void draw_sizes(Draw *draw)
{
    Config *c = &draw->config;
    bool large = has(draw, FEATURE_LARGE);
    int n_multiple = c->gate_up_layout == LAYOUT_BLOCKS8 ? 16 : has(draw, FEATURE_GATED) ? 2 : 1;
    int k_multiple = row_multiple_for(c);
    int batch = has(draw, FEATURE_BATCHES) && !has(draw, FEATURE_GROUPED) ? between(draw, 2, 5) : 1;
    int m = draw_size(draw, (large ? 4000 : 600) / batch, 1);
    int n = draw_size(draw, large ? 4000 : 600, one_in(draw, 2) ? 16 : n_multiple);
    int longest = m * batch * n < (large ? 1 << 20 : 1 << 14) ? 2400 : 400;
    int k = draw_size(draw, longest, one_in(draw, 2) ? MAX(32, k_multiple) : k_multiple);
    if (has(draw, FEATURE_EMPTY))
        *(one_in(draw, 3) ? &m : &k) = 0;

    draw->spec = (Case){.m = m, .n = n, .k = k, .batch = batch};
    if (draw->one_call)
        return;
    int said = between(draw, 0, 15);
    c->m = said & 1 ? m : AUTO;
    c->n = said & 2 ? n : AUTO;
    c->k = said & 4 ? k : AUTO;
    c->batch_size = said & 8 && batch > 1 ? batch : AUTO;
}

static void draw_parts(Draw *draw)
{
    Config *c = &draw->config;
    int n = (int)draw->spec.n, grain = PICK(draw, 1, 8, 16, 64, 128), grains = (n - 1) / grain;
    if (c->kind != KIND_GEMM || c->scaling != SCALING_NONE || c->weight_only == true ||
        !c->transpose_b || grains < 1)
        return;
    c->n = n;
    if (has(draw, FEATURE_GATED)) {
        c->gate_up_layout = LAYOUT_HALVES;
        c->bias_layout = AUTO;
        c->b_part2_rows = n / 2;
        return;
    }
    int first = between(draw, 1, grains), second = between(draw, 0, grains - first);
    c->b_part2_rows = second ? second * grain : n - first * grain;
    c->b_part3_rows = second ? n - (first + second) * grain : AUTO;
}

/* The one call finds the alignments in the problem; a plan is told them. */
static void draw_alignments(Draw *draw)
{
    Config *c = &draw->config;
    bool has_groups = c->weight_only == true && scaling_preset(c->scaling)->b.scales == PER_BLOCK;
    if (has_groups && !draw->one_call)
        c->b_scale_alignment = PICK(draw, AUTO, 1, 2, 4, 8, 16);
    if (!has(draw, FEATURE_UNALIGNED)) {
        c->alignment = 16;
    } else if (!draw->one_call && !one_in(draw, 4)) {
        c->a_alignment = PICK(draw, 1, 2, 4, 8, 16, 16);
        c->b_alignment = PICK(draw, 1, 2, 4, 8, 16, 16);
        c->c_alignment = PICK(draw, 2, 4, 8, 16);
    }
}

static void arrange_if(Draw *draw, bool possible, int odds, Arrangement how)
{
    if (one_in(draw, odds) && possible)
        draw->spec.arrangement |= how;
}

static void draw_arrangement(Draw *draw)
{
    const Config *c = &draw->config;
    arrange_if(draw, true, 2, ARRANGE_PADDED);
    arrange_if(draw, c->use_residual, 2, ARRANGE_IN_PLACE);
    arrange_if(draw, draw->spec.batch > 1, 4, ARRANGE_BROADCAST_A);
    arrange_if(draw, draw->spec.batch > 1, 3, ARRANGE_BROADCAST_B);
    arrange_if(draw, c->scaling != SCALING_NONE && c->scaling != SCALING_TENSOR, 3,
               ARRANGE_TRANSPOSED_SCALES);
    arrange_if(draw, c->scaling == SCALING_NVFP4, 3, ARRANGE_NO_OPTIONAL);
    arrange_if(draw, c->kind == KIND_GROUPED, 2, ARRANGE_UNEVEN);
}

Draw draw_case(uint64_t seed, Target target, FeatureMask mask)
{
    Draw draw = {.random = random_stream(seed, target)};
    Config *c = &draw.config;
    config_init(c);
    c->target = target;
    draw_features(&draw, mask);
    if (has(&draw, FEATURE_GROUPED)) {
        c->kind = KIND_GROUPED;
        c->num_experts = PICK(&draw, 1, 2, 3, 6, 8, 33, 70);
        c->index_type = PICK(&draw, TYPE_I32, TYPE_I64);
    }
    draw_types(&draw);
    draw_epilogue(&draw);
    draw_sizes(&draw);
    if (has(&draw, FEATURE_PARTS))
        draw_parts(&draw);
    draw_alignments(&draw);
    draw_arrangement(&draw);
    draw.spec.seed = seed;
    draw.spec.inputs = between(&draw, 0, INPUTS_COUNT - 1);
    c->weights_constant = one_in(&draw, 3);
    if (target == TARGET_SM90A && one_in(&draw, 10))
        c->cuda_version = 120;
    c->max_sms = one_in(&draw, 4) ? between(&draw, 8, 20) : AUTO;
    if (has(&draw, FEATURE_LAYERS)) {
        draw_layer(&draw);
        return draw;
    }

    if (has(&draw, FEATURE_CHOICES) || has(&draw, FEATURE_WILD))
        draw_choices(&draw);
    else if (has(&draw, FEATURE_CANDIDATE))
        draw_candidate(&draw);
    else
        c->batch_invariant = one_in(&draw, 8);
    if (has(&draw, FEATURE_WILD))
        draw_wild_choices(&draw);
    return draw;
}
