#include "src/plan/gemm/tensors.h"
#include "src/plan/gemm/weight_only.h"

static TensorSpec tensor_spec(DataType type, Formula batches, Formula rows, Formula columns)
{
    TensorSpec spec = {.used = true, .type = type, .alignment = MAX(type_bits(type) / 8, 1)};
    spec.batches = batches;
    spec.rows = rows;
    spec.columns = columns;
    return spec;
}

TensorSpec *declare_tensor(Planning *p, Tensor tensor, DataType type, Formula batches, Formula rows,
                           Formula columns)
{
    TensorSpec *spec = &p->contract->tensors[tensor];
    *spec = tensor_spec(type, batches, rows, columns);
    return spec;
}

Formula stored_columns(Planning *p, DataType type, Formula values)
{
    return type == TYPE_BF12 ? f_mul_int(p, f_cdiv_int(p, values, BF12_RUN), BF12_RUN_BYTES)
                             : values;
}

void declare_bf12_tables(Planning *p, Tensor heads, Tensor exceptions, Formula batches,
                         Formula rows)
{
    TensorSpec *t = p->contract->tensors;
    declare_tensor(p, heads, TYPE_I32, batches, rows, f_int(p, HEAD_WORDS));
    declare_tensor(p, exceptions, TYPE_I32, ONE, ONE, f_int(p, EXCEPTION_WORDS));
    t[heads].per_expert = p->config->kind == KIND_GROUPED || p->config->kind == KIND_MOE;
    t[heads].alignment = t[exceptions].alignment = BF12_TABLE_ALIGNMENT;
    t[heads].constant = t[exceptions].constant = p->config->weights_constant;
}

TensorSpec scale_spec(Planning *p, Format format, Formula batches, Formula rows, Formula depth)
{
    Formula columns = format.scales == PER_BLOCK ? f_cdiv_int(p, depth, format.block_k) : ONE;
    rows = format.scales == PER_TENSOR ? ONE : f_cdiv_int(p, rows, MAX(format.block_rows, 1));
    if (format.scales == PER_TENSOR && p->config->kind == KIND_GEMM)
        batches = ONE;
    if (format.tiled) {
        Formula tiles = f_mul(p, f_cdiv_int(p, rows, SCALE_TILE_ROWS),
                              f_cdiv_int(p, columns, SCALE_TILE_COLUMNS));
        rows = ONE;
        columns = f_mul_int(p, tiles, SCALE_TILE_BYTES);
    }
    TensorSpec spec = tensor_spec(format.scale_type, batches, rows, columns);
    spec.strided = !format.tiled;
    spec.alignment = format.tiled ? FULL_ALIGNMENT : spec.alignment;
    return spec;
}

void declare_weight_scales(Planning *p, Tensor scales, Tensor zero_points, Formula batches,
                           Formula rows, Formula depth)
{
    const Config *c = p->config;
    TensorSpec *t = p->contract->tensors;
    if (p->b.scales == UNSCALED)
        return;
    t[scales] = scale_spec(p, p->b, batches, rows, depth);
    t[scales].per_expert = c->kind == KIND_GROUPED || c->kind == KIND_MOE;
    if (widens_with_scales(p->b)) {
        t[scales].strided = false;
        t[scales].alignment = c->b_scale_alignment;
        t[scales].constant = c->weights_constant;
    }
    if (p->b.has_zero_points) {
        t[zero_points] = t[scales];
        t[zero_points].type = TYPE_INT8;
        t[zero_points].alignment /= 2;
    }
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
    Formula m = argument(p, ARG_M), n = argument(p, ARG_N), k = argument(p, ARG_K);
    Formula features = f_cdiv_int(p, n, gated ? 2 : 1);
    Formula batches = grouped ? ONE : argument(p, ARG_BATCH);
    Formula weight_batches = grouped ? f_int(p, c->num_experts) : batches;

    p->contract->batched = !grouped;
    p->contract->uses_alpha = c->use_alpha;
    p->contract->n_multiple = c->gate_up_layout == LAYOUT_BLOCKS8 ? 16 : gated ? 2 : 1;
    p->contract->k_multiple = row_multiple(p->b);

    TensorSpec *t = p->contract->tensors;
    declare_tensor(p, TENSOR_A, c->a_type, batches, c->transpose_a ? k : m, c->transpose_a ? m : k);
    declare_tensor(p, TENSOR_B, c->b_type, weight_batches, c->transpose_b ? n : k,
                   c->transpose_b ? stored_columns(p, c->b_type, k) : n);
    declare_tensor(p, TENSOR_C, c->c_type, batches, m, features)->written = true;
    t[TENSOR_A].alignment = c->a_alignment;
    t[TENSOR_B].alignment = c->b_alignment;
    t[TENSOR_B].constant = c->weights_constant;
    t[TENSOR_C].alignment = c->c_alignment;

    if (p->a.scales != UNSCALED)
        t[TENSOR_SCALE_A] = scale_spec(p, p->a, batches, m, k);
    declare_weight_scales(p, TENSOR_SCALE_B, TENSOR_ZERO_B, weight_batches, n, k);
    if (c->b_type == TYPE_BF12)
        declare_bf12_tables(p, TENSOR_SCALE_B, TENSOR_EXCEPTIONS, weight_batches, n);
    FOR_TERMS(term, p->terms) {
        const Formula shapes[][3] = {
            [AXIS_SCALAR] = {ONE, ONE, ONE},
            [AXIS_TOKEN] = {batches, ONE, m},
            [AXIS_WEIGHT] = {grouped ? weight_batches : ONE, ONE, term->is_late ? features : n},
            [AXIS_ELEMENT] = {batches, m, features}};
        const Formula *shape = shapes[term->axis];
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

void declare_rows(Planning *p, Formula a_rows, Formula c_columns)
{
    const Config *c = p->config;
    Formula m = argument(p, ARG_M), k = argument(p, ARG_K);
    declare_tensor(p, TENSOR_A, c->a_type, ONE, a_rows, k)->alignment = c->a_alignment;
    declare_tensor(p, TENSOR_C, c->c_type, ONE, m, c_columns)->alignment = c->c_alignment;
    p->contract->tensors[TENSOR_C].written = true;
    if (c->use_residual)
        declare_tensor(p, TENSOR_RESIDUAL, c->c_type, ONE, m, k)->alignment = c->c_alignment;
    if (c->use_norm)
        declare_tensor(p, TENSOR_NORM_WEIGHT, c->a_type, ONE, ONE, k)->alignment = c->a_alignment;
}
