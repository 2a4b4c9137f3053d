#include "src/plan/layers/feed_forward.h"
#include "src/plan/gemm/weight_only.h"
#include "src/plan/layers/rowwise.h"

static Status resolve_layer_types(Planning *p)
{
    const Config *c = p->config;
    settle_types(p);
    if (type_bits(c->a_type) != 16)
        return REFUSE(p, FIELD_A_TYPE,
                      "a layer takes bf16 or f16 and quantizes it itself; b_type is the weights'");
    if (c->c_type != c->a_type)
        return REFUSE(p, FIELD_C_TYPE, "a layer's output has its input's type; try %s",
                      type_name(c->a_type));
    TRY(check_weight_only(p));
    if (p->b.widened)
        return require_quantizer(p, p->a, FIELD_A_TYPE);
    if (p->a.scales == PER_TENSOR || p->a.has_global)
        return REFUSE(p, FIELD_SCALING,
                      "a layer finds its activations' scales as it goes; try row, block128, mxfp8 "
                      "or mxfp4, or weight_only");
    if (p->b.scales == UNSCALED && c->b_type != c->a_type)
        return REFUSE(p, FIELD_B_TYPE, "weights have A's type, %s, unless scaling is set",
                      type_name(c->a_type));
    return require_quantizer(p, p->b, FIELD_B_TYPE);
}

static Status resolve_sizes(Planning *p)
{
    Config *c = p->config;
    settle(p, FIELD_EPILOGUE, EPILOGUE_SWIGLU, "the default");
    if (!epilogue_is_gated(c->epilogue))
        return REFUSE(p, FIELD_EPILOGUE, "a layer is gated; try swiglu or geglu");
    if (c->swap_ab != true ||
        p->b.widened) /* if it is, the GEMM explains why the layout must be named */
        settle(p, FIELD_GATE_UP_LAYOUT, LAYOUT_PAIRS, "the default");

    p->contract->k_multiple = row_multiple(p->b);
    p->contract->n_multiple = MAX(c->gate_up_layout == LAYOUT_BLOCKS8 ? 8 : 1, row_multiple(p->b));
    if (p->b.widened)
        TRY(check_row_length(p, FIELD_N));
    if (c->n > MAX_SIZE / 2)
        return REFUSE(p, FIELD_N, "gate and up rows together can be at most %d", MAX_SIZE);
    if (c->n != AUTO && c->n % p->contract->n_multiple)
        return REFUSE(p, FIELD_N, "these weights need a multiple of %d; try %d",
                      p->contract->n_multiple, ROUND_UP(c->n, p->contract->n_multiple));

    if (c->b_part2_rows != AUTO && c->b_part2_rows != c->n)
        return REFUSE(p, FIELD_B_PART2_ROWS, "the ups are N rows; give both keys that number");

    /* One alignment covers the rows of both weights, of which some are K long. */
    int other = c->n == AUTO ? 0 : c->transpose_b ? c->n : 2 * c->n;
    settle_alignment(p, FIELD_A_ALIGNMENT, c->a_type, c->k);
    settle_alignment(p, FIELD_B_ALIGNMENT, c->b_type, MAX(c->k, 0) | other);
    settle_scale_alignment(p, c->k, c->n);
    settle_alignment(p, FIELD_C_ALIGNMENT, c->c_type, c->k);
    return SM100EMIT_OK;
}

void declare_weights(Planning *p, Weights w, Formula rows, Formula depth)
{
    const Config *c = p->config;
    TensorSpec *t = p->contract->tensors;
    Formula experts = f_int(p, MAX(c->num_experts, 1));
    declare_tensor(p, w.values, c->b_type, experts, c->transpose_b ? rows : depth,
                   c->transpose_b ? stored_columns(p, c->b_type, depth) : rows);
    t[w.values].alignment = c->b_alignment;
    t[w.values].constant = c->weights_constant;
    if (c->use_bias)
        declare_tensor(p, w.bias, c->c_type, experts, ONE, rows)->alignment =
            MIN(c->c_alignment, type_bits(c->c_type) / 4);
    declare_weight_scales(p, w.scales, w.zero_points, experts, rows, depth);
    if (c->b_type == TYPE_BF12)
        declare_bf12_tables(p, w.scales, w.exceptions, experts, rows);
    if (p->b.has_global)
        declare_tensor(p, w.global, TYPE_F32, experts, ONE, rows)->per_expert = c->kind != KIND_MLP;
    t[w.values].per_expert = c->kind != KIND_MLP;
    if (c->use_bias)
        t[w.bias].per_expert = t[w.values].per_expert;
}

Status resolve_feed_forward(Planning *p)
{
    TRY(require_order(p));
    TRY(resolve_layer_types(p));
    TRY(resolve_sizes(p));

    Formula m = argument(p, ARG_M), n = argument(p, ARG_N), k = argument(p, ARG_K);
    declare_rows(p, m, k);
    declare_weights(p,
                    (Weights){TENSOR_B, TENSOR_BIAS, TENSOR_SCALE_B, TENSOR_ZERO_B,
                              TENSOR_GLOBAL_SCALE_B, TENSOR_EXCEPTIONS},
                    f_mul_int(p, n, 2), k);
    declare_parts(p, 2 * p->config->n);
    declare_weights(p,
                    (Weights){TENSOR_B2, TENSOR_BIAS2, TENSOR_SCALE_B2, TENSOR_ZERO_B2,
                              TENSOR_GLOBAL_SCALE_B2, TENSOR_EXCEPTIONS2},
                    k, n);
    return SM100EMIT_OK;
}

Planning *open_gate_and_up(Inner *inner, Planning *layer, Activations *x)
{
    const Config *c = layer->config;
    Size width = size_of(layer, ARG_N);
    Buffer hidden = scratch_matrix(layer, c->a_type, x->rows.formula, width.formula);
    Planning *p = open_gemm(inner, layer, c->kind == KIND_MLP ? "mlp_up" : "moe_up", x,
                            size_times(layer, width, 2), hidden);
    *x = (Activations){x->rows, width, hidden, .offsets = x->offsets};
    return p;
}

void quantize_hidden(Planning *layer, Activations *hidden)
{
    const Config *c = layer->config;
    if (layer->a.scales != UNSCALED)
        add_row_pass(layer, c->kind == KIND_MLP ? "mlp_quantize" : "moe_quantize", hidden, false);
}

Planning *open_down(Inner *inner, Planning *layer, const Activations *hidden, Buffer out)
{
    const char *role = layer->config->kind == KIND_MLP ? "mlp_down" : "moe_down";
    Planning *p = open_gemm(inner, layer, role, hidden, size_of(layer, ARG_K), out);
    static const Field of_gates[] = {
        FIELD_EPILOGUE,     FIELD_GATE_UP_LAYOUT,   FIELD_BIAS_LAYOUT,   FIELD_SWIGLU_LIMIT,
        FIELD_SWIGLU_ALPHA, FIELD_SWIGLU_UP_OFFSET, FIELD_NORM_IN_LOADS, FIELD_B_PART2_ROWS};
    for (int i = 0; i < COUNT_OF(of_gates); i++)
        config_unset(p->config, of_gates[i]);
    bind_tensor(p, TENSOR_B, callers_buffer(layer, TENSOR_B2));
    bind_tensor(p, TENSOR_BIAS, callers_buffer(layer, TENSOR_BIAS2));
    bind_tensor(p, TENSOR_SCALE_B, callers_buffer(layer, TENSOR_SCALE_B2));
    bind_tensor(p, TENSOR_ZERO_B, callers_buffer(layer, TENSOR_ZERO_B2));
    bind_tensor(p, TENSOR_GLOBAL_SCALE_B, callers_buffer(layer, TENSOR_GLOBAL_SCALE_B2));
    bind_tensor(p, TENSOR_EXCEPTIONS, callers_buffer(layer, TENSOR_EXCEPTIONS2));

    /* It starts after the first GEMM's wait, so whatever came before that one is done. */
    p->config->weights_constant = true;
    p->offsets_ready = hidden->offsets && layer->config->n > 0; /* else that one may not run */
    return p;
}
