#include "src/plan/layers/rowwise.h"

#include <stdio.h>

enum { USUAL_CHUNKS = 2, MOST_CHUNKS = 8, SEGMENT_THREADS = 128, ROW_THREADS = 512 };
enum { FEWEST_THREADS = 4, TEAMS_THREADS = 384 };

/* The rows are scaled as a GEMM's A is. */
static Format output_format(const Config *c)
{
    return config_format(c, false, c->c_type);
}

static void pass_rows(Planning *p, Launch *launch, const RowPass *pass)
{
    pass_tensor(p, launch, TENSOR_A, BY_ROW);
    pass_tensor(p, launch, TENSOR_C, BY_ROW);
    pass_param(p, launch, "M", PARAM_S32, argument(p, ARG_M));
    pass_param(p, launch, "K", PARAM_S32, argument(p, ARG_K));
    if (pass->picks)
        pass_tensor(p, launch, TENSOR_ROW_INDEX, 0);
    if (pass->stops)
        pass_tensor(p, launch, TENSOR_OFFSETS, 0);
    if (pass->normalizes) {
        pass_tensor(p, launch, TENSOR_NORM_WEIGHT, 0);
        pass_param(p, launch, "eps", PARAM_F32, argument(p, ARG_EPS));
    }
    bool strided = pass->out.scales != PER_TENSOR && !pass->out.tiled;
    if (pass->out.scales != UNSCALED)
        pass_tensor(p, launch, TENSOR_SCALE_C, strided ? BY_ROW | BY_COLUMN : 0);
    if (pass->out.has_global)
        pass_tensor(p, launch, TENSOR_GLOBAL_SCALE_C, 0);
}

/* Nothing here depends on M, so neither do a row's bits. */
static void add_row_launch(Planning *p)
{
    const Config *c = p->config;
    Format out = output_format(c);
    RowPass pass = {
        .from = {c->a_type, c->a_alignment},
        .to = {c->c_type, c->c_alignment},
        .whole_rows = c->use_norm || out.scales == PER_ROW,
        .picks = p->bindings[TENSOR_ARG(TENSOR_ROW_INDEX, PART_DATA)] != UNBOUND ? c->top_k : 0,
        .stops = p->bindings[TENSOR_ARG(TENSOR_OFFSETS, PART_DATA)] != UNBOUND,
        .normalizes = c->use_norm,
        .norm_offset = c->norm_offset,
        .out = out,
    };
    int row_chunks = CEIL_DIV(size_or_large(c->k), CHUNK_VALUES);
    int threads =
        threads_for(row_chunks, USUAL_CHUNKS, pass.whole_rows ? ROW_THREADS : SEGMENT_THREADS);
    bool in_teams = pass.whole_rows && !pass.picks;
    /* A short row that has no blocks to scale needs only part of a warp. */
    while (in_teams && out.scales != PER_BLOCK && threads <= WARP && threads > FEWEST_THREADS &&
           threads >= 2 * row_chunks)
        threads /= 2;
    pass.teams = 1;
    while (in_teams && 2 * pass.teams * threads <= TEAMS_THREADS)
        pass.teams *= 2;
    int needed = CEIL_DIV(row_chunks, threads);
    pass.resident = pass.whole_rows && c->k != AUTO && needed <= MOST_CHUNKS;
    pass.chunks = pass.resident ? needed : MIN(needed, USUAL_CHUNKS);

    Formula segments = f_cdiv_int(p, argument(p, ARG_K), threads * pass.chunks * CHUNK_VALUES);
    int multiple = out.tiled ? SCALE_TILE_ROWS : 1; /* scales are written to their tiles' ends */
    Formula items = f_mul_int(p, f_cdiv_int(p, argument(p, ARG_M), multiple), multiple);
    items = pass.whole_rows ? f_cdiv_int(p, items, pass.teams) : f_mul(p, items, segments);
    pass_rows(p,
              add_worker(p, &(KernelSpec){KERNEL_ROW_PASS, .row_pass = pass}, pass.teams * threads,
                         items),
              &pass);
    if (type_bits(c->c_type) == 8 && p->target->capability < 90)
        p->plan->ptx_version = MAX(p->plan->ptx_version, SM89_FP8_CONVERSION_PTX);
}

void add_row_pass(Planning *layer, const char *role, Activations *x, bool normalizes)
{
    Inner inner;
    Planning *p = inner_open(&inner, layer, KIND_ROWWISE, role);
    Config *c = p->config;
    c->use_norm = normalizes;
    c->scaling = layer->b.widened ? SCALING_NONE : (int)scaling_preset(c->scaling)->of_a;
    c->a_alignment = x->values.format.alignment;
    bind_size(p, ARG_M, x->rows);
    bind_size(p, ARG_K, x->columns);
    bind_tensor(p, TENSOR_A, x->values);
    if (x->positions)
        bind_tensor(p, TENSOR_ROW_INDEX, *x->positions);
    else if (x->offsets)
        bind_tensor(p, TENSOR_OFFSETS, (Buffer){.parts[PART_DATA] = last_offset(p, x)});

    c->c_type = layer->b.widened ? c->a_type : c->b_type == TYPE_E5M2 ? TYPE_E4M3 : c->b_type;
    x->row_index = x->positions = NULL;
    x->values = scratch_matrix(p, c->c_type, x->rows.formula, x->columns.formula);
    if (layer->a.scales != UNSCALED)
        x->scales =
            scratch_buffer(p, scale_spec(p, layer->a, 0, x->rows.formula, x->columns.formula));
    c->c_alignment = x->values.format.alignment;
    bind_tensor(p, TENSOR_C, x->values);
    bind_tensor(p, TENSOR_SCALE_C, x->scales);
    add_row_launch(p);
}

Status require_quantizer(Planning *p, Format format, Field field)
{
    int bits = type_bits(format.type);
    unsigned needs = bits == 4 ? HAS_FP4 : bits == 8 ? HAS_FP8 : 0;
    TRY(check_format(p, format, field));
    if (!target_has(p, needs))
        return REFUSE(p, format.scales == UNSCALED ? field : FIELD_SCALING,
                      "converting to %s needs %s", type_name(format.type), target_with(~0U, needs));
    if (p->config->norm_offset != 0 && !p->config->use_norm)
        return REFUSE(p, FIELD_NORM_OFFSET, "has no effect without use_norm");
    return SM100EMIT_OK;
}

static Status resolve_rowwise(Planning *p)
{
    Config *c = p->config;
    settle_types(p);
    TRY(not_applicable(p, FIELD_B_TYPE, c->a_type, "rowwise has no B"));
    TRY(require_pdl(p));
    if (p->a.scales != p->b.scales)
        return REFUSE(p, FIELD_SCALING, "rowwise has no B; try row or tensor");
    if (type_bits(c->a_type) != 16)
        return REFUSE(p, FIELD_A_TYPE, "rowwise reads bf16 or f16; c_type is what it writes");
    if (type_bits(c->c_type) > 8 && c->c_type != c->a_type)
        return REFUSE(p, FIELD_C_TYPE, "the output has A's type, or is e4m3, e5m2 or e2m1");
    TRY(require_quantizer(p, output_format(c), FIELD_C_TYPE));
    if (c->c_type == c->a_type && !c->use_norm)
        return REFUSE(p, FIELD_KIND, "rowwise has nothing to do; set use_norm, scaling or both");
    settle_alignment(p, FIELD_A_ALIGNMENT, c->a_type, c->k);
    settle_alignment(p, FIELD_C_ALIGNMENT, c->c_type, c->k);
    return SM100EMIT_OK;
}

static void declare_rowwise_tensors(Planning *p)
{
    const Config *c = p->config;
    TensorSpec *t = p->contract->tensors;
    Formula m = argument(p, ARG_M), k = argument(p, ARG_K);
    p->contract->k_multiple = CEIL_DIV(8, type_bits(c->c_type));
    declare_rows(p, m, k);
    Format out = output_format(c);
    if (out.scales != UNSCALED) {
        t[TENSOR_SCALE_C] = scale_spec(p, out, ONE, m, k);
        t[TENSOR_SCALE_C].written = out.scales != PER_TENSOR;
    }
    if (out.has_global)
        declare_tensor(p, TENSOR_GLOBAL_SCALE_C, TYPE_F32, ONE, ONE, ONE)->optional = true;
}

Status plan_rowwise(Planning *p)
{
    const Config *c = p->config;
    TRY(resolve_rowwise(p));
    declare_rowwise_tensors(p);

    char role[64];
    bool scaled = p->a.scales != UNSCALED;
    snprintf(role, sizeof role, "rowwise%s%s%s_%s_%s", c->use_norm ? "_norm" : "",
             scaled ? "_" : "", scaled ? config_word(FIELD_SCALING, c->scaling) : "",
             type_name(c->a_type), type_name(c->c_type));
    Planning named = *p;
    named.role = role;
    add_row_launch(&named);
    strcpy(p->plan->origin, "the length of a row");
    return SM100EMIT_OK;
}
