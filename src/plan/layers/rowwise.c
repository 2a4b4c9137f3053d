/* The row-wise kernel: RMSNorm, quantization, or both. */
#include <stdio.h>

#include "src/plan/layers/layer.h"

enum { USUAL_CHUNKS = 2, MOST_CHUNKS = 8, SEGMENT_THREADS = 128, ROW_THREADS = 512 };
enum { FEWEST_THREADS = 4, TEAMS_THREADS = 384 };

/* Tiled scales are written to the end of their tiles, so the kernel covers more than there is. */
static Term padded(Planning *p, Arg arg, int multiple)
{
    multiple = p->config->scale_layout == SCALES_TILED ? multiple : 1;
    return f_mul_int(p, f_cdiv_int(p, argument(p, arg), multiple), multiple);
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
    bool strided = pass->scaling >= SCALING_ROW && pass->scale_layout == SCALES_STRIDED;
    if (pass->scaling != SCALING_NONE)
        pass_tensor(p, launch, TENSOR_SCALE_C, strided ? BY_ROW | BY_COLUMN : 0);
    if (pass->scaling == SCALING_NVFP4)
        pass_tensor(p, launch, TENSOR_GLOBAL_SCALE_C, 0);
}

/* Nothing here depends on M, so neither do a row's bits. */
static void add_row_launch(Planning *p)
{
    const Config *c = p->config;
    RowPass pass = {
        .from = {c->a_type, c->a_alignment},
        .to = {c->c_type, c->c_alignment},
        .whole_rows = c->use_norm || c->scaling == SCALING_ROW,
        .picks = p->bindings[TENSOR_ARG(TENSOR_ROW_INDEX, PART_DATA)] != UNBOUND ? c->top_k : 0,
        .stops = p->bindings[TENSOR_ARG(TENSOR_OFFSETS, PART_DATA)] != UNBOUND,
        .normalizes = c->use_norm,
        .norm_offset = c->norm_offset,
        .scaling = c->scaling,
        .scale_layout = c->scale_layout,
    };
    int row_chunks = CEIL_DIV(size_or_large(c->k), CHUNK_VALUES);
    int threads =
        threads_for(row_chunks, USUAL_CHUNKS, pass.whole_rows ? ROW_THREADS : SEGMENT_THREADS);
    bool in_teams = pass.whole_rows && !pass.picks;
    /* A short row that has no blocks to scale needs only part of a warp. */
    while (in_teams && c->scaling <= SCALING_ROW && threads <= WARP && threads > FEWEST_THREADS &&
           threads >= 2 * row_chunks)
        threads /= 2;
    pass.teams = 1;
    while (in_teams && 2 * pass.teams * threads <= TEAMS_THREADS)
        pass.teams *= 2;
    int needed = CEIL_DIV(row_chunks, threads);
    pass.resident = pass.whole_rows && c->k != AUTO && needed <= MOST_CHUNKS;
    pass.chunks = pass.resident ? needed : MIN(needed, USUAL_CHUNKS);

    Term segments = f_cdiv_int(p, argument(p, ARG_K), threads * pass.chunks * CHUNK_VALUES);
    Term items = padded(p, ARG_M, SCALE_TILE_ROWS);
    items = pass.whole_rows ? f_cdiv_int(p, items, pass.teams) : f_mul(p, items, segments);
    pass_rows(p,
              add_worker(p, &(Step){STEP_ROW_PASS, .row_pass = pass}, pass.teams * threads, items),
              &pass);
    if (type_bits(c->c_type) == 8 && p->target->capability < 90)
        p->plan->ptx_version = MAX(p->plan->ptx_version, 81);
}

void add_row_pass(Planning *layer, const char *role, Activations *x, bool normalizes)
{
    Inner inner;
    Planning *p = inner_open(&inner, layer, KIND_ROWWISE, role);
    Config *c = p->config;
    c->use_norm = normalizes;
    c->scaling = scaling_of(c->scaling, false);
    c->a_alignment = x->values.format.alignment;
    bind_size(p, ARG_M, x->rows);
    bind_size(p, ARG_K, x->columns);
    bind_tensor(p, TENSOR_A, x->values);
    if (x->positions)
        bind_tensor(p, TENSOR_ROW_INDEX, *x->positions);
    else if (x->offsets)
        bind_tensor(p, TENSOR_OFFSETS, (Buffer){.parts[PART_DATA] = last_offset(p, x)});

    c->c_type = c->b_type == TYPE_E5M2 ? TYPE_E4M3 : c->b_type;
    x->row_index = x->positions = NULL;
    x->values = scratch_matrix(p, c->c_type, x->rows.term, x->columns.term);
    if (c->scaling != SCALING_NONE)
        x->scales = scratch_buffer(p, scale_spec(p, false, 0, x->rows.term, x->columns.term));
    c->c_alignment = x->values.format.alignment;
    bind_tensor(p, TENSOR_C, x->values);
    bind_tensor(p, TENSOR_SCALE_C, x->scales);
    add_row_launch(p);
}

Status require_quantizer(Planning *p, DataType type, Field field)
{
    const Config *c = p->config;
    int bits = type_bits(type), wanted = c->scaling >= SCALING_MXFP4 ? 4 : 8;
    unsigned needs = bits == 4 ? HAS_FP4 : bits == 8 ? HAS_FP8 : 0;
    if (c->scaling != SCALING_NONE ? bits != wanted : bits == 4)
        return REFUSE(p, field, "%s does not go with scaling = %s; try %s", type_name(type),
                      config_word(FIELD_SCALING, c->scaling),
                      bits == 4     ? "mxfp4"
                      : wanted == 4 ? "e2m1"
                                    : "e4m3");
    if (!target_has(p, needs))
        return REFUSE(p, c->scaling == SCALING_NONE ? field : FIELD_SCALING,
                      "converting to %s needs %s", type_name(type), target_with(~0U, needs));
    if (c->scale_layout == SCALES_TILED && c->scaling < SCALING_MXFP8)
        return REFUSE(p, FIELD_SCALE_LAYOUT, "only mxfp8, mxfp4 and nvfp4 scales come in tiles");
    if (bits == 4 && c->k != AUTO && c->k % 2)
        return REFUSE(p, FIELD_K, "e2m1 packs two values in a byte, so K must be even");
    if (c->norm_offset != 0 && !c->use_norm)
        return REFUSE(p, FIELD_NORM_OFFSET, "has no effect without use_norm");
    return SM100EMIT_OK;
}

static Status resolve_rowwise(Planning *p)
{
    Config *c = p->config;
    settle_types(p);
    TRY(not_applicable(p, &c->b_type, FIELD_B_TYPE, c->a_type, "rowwise has no B"));
    TRY(require_pdl(p));
    if (scaling_of(c->scaling, false) != (Scaling)c->scaling)
        return REFUSE(p, FIELD_SCALING, "rowwise has no B; try row or tensor");
    if (type_bits(c->a_type) != 16)
        return REFUSE(p, FIELD_A_TYPE, "rowwise reads bf16 or f16; c_type is what it writes");
    if (type_bits(c->c_type) > 8 && c->c_type != c->a_type)
        return REFUSE(p, FIELD_C_TYPE, "the output has A's type, or is e4m3, e5m2 or e2m1");
    TRY(require_quantizer(p, c->c_type, FIELD_C_TYPE));
    if (c->c_type == c->a_type && !c->use_norm)
        return REFUSE(p, FIELD_KIND, "rowwise has nothing to do; set use_norm, scaling or both");
    settle_alignment(p, &c->a_alignment, FIELD_A_ALIGNMENT, c->a_type, c->k);
    settle_alignment(p, &c->c_alignment, FIELD_C_ALIGNMENT, c->c_type, c->k);
    return SM100EMIT_OK;
}

static void declare_rowwise_tensors(Planning *p)
{
    const Config *c = p->config;
    TensorSpec *t = p->contract->tensors;
    Term m = argument(p, ARG_M), k = argument(p, ARG_K);
    p->contract->k_multiple = c->c_type == TYPE_E2M1 ? 2 : 1;
    declare_tensor(p, TENSOR_A, c->a_type, ONE, m, k)->alignment = c->a_alignment;
    declare_tensor(p, TENSOR_C, c->c_type, ONE, m, k)->alignment = c->c_alignment;
    t[TENSOR_C].written = true;
    if (c->use_norm)
        declare_tensor(p, TENSOR_NORM_WEIGHT, c->a_type, ONE, ONE, k)->alignment = c->a_alignment;
    if (c->scaling != SCALING_NONE) {
        t[TENSOR_SCALE_C] = scale_spec(p, false, ONE, m, k);
        t[TENSOR_SCALE_C].written = c->scaling != SCALING_TENSOR;
    }
    if (c->scaling == SCALING_NVFP4)
        declare_tensor(p, TENSOR_GLOBAL_SCALE_C, TYPE_F32, ONE, ONE, ONE)->optional = true;
}

Status plan_rowwise(Planning *p)
{
    const Config *c = p->config;
    TRY(resolve_rowwise(p));
    declare_rowwise_tensors(p);

    char role[64];
    snprintf(role, sizeof role, "rowwise%s%s%s_%s_%s", c->use_norm ? "_norm" : "",
             c->scaling ? "_" : "", c->scaling ? config_word(FIELD_SCALING, c->scaling) : "",
             type_name(c->a_type), type_name(c->c_type));
    Planning named = *p;
    named.role = role;
    add_row_launch(&named);
    strcpy(p->plan->origin, "the length of a row");
    return SM100EMIT_OK;
}
