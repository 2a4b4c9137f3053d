#include "src/plan/layers/layer.h"

#include <stdio.h>

#include "src/plan/select/choose.h"

Planning *inner_open(Inner *inner, const Planning *layer, Kind kind, const char *role)
{
    Planning *p = &inner->planning;
    inner->config = *layer->config;
    inner->config.kind = kind;
    planning_init(p, layer->plan, &inner->config, layer->family, &layer->options, layer->err);
    p->role = role;
    p->bindings[ARG_BATCH] = ONE;
    return p;
}

static int *given_size(Planning *p, Arg arg)
{
    return arg == ARG_M ? &p->config->m : arg == ARG_N ? &p->config->n : &p->config->k;
}

Size size_of(Planning *p, Arg arg)
{
    return (Size){argument(p, arg), *given_size(p, arg)};
}

Size size_times(Planning *p, Size size, int factor)
{
    size.formula = f_mul_int(p, size.formula, factor);
    if (size.given != AUTO)
        size.given = (int)MIN((int64_t)size.given * factor, MAX_SIZE);
    return size;
}

void bind_size(Planning *p, Arg arg, Size size)
{
    p->bindings[arg] = size.formula;
    *given_size(p, arg) = size.given;
}

Formula last_offset(Planning *p, const Activations *x)
{
    return f_add_int(p, x->offsets->parts[PART_DATA],
                     (p->config->num_experts - 1) * (int)sizeof(int32_t));
}

void unset_layer_fields(Config *config)
{
    for (Field field = 0; field < FIELD_COUNT; field++)
        if (!(field_info[field].kinds & (1 << KIND_GEMM | 1 << KIND_GROUPED)) &&
            field != FIELD_NORM_IN_LOADS)
            config_unset(config, field);
    config->m_end = AUTO;
    config->use_residual = false;
    config->index_type = TYPE_I32;
}

Planning *open_gemm(Inner *inner, Planning *layer, const char *role, const Activations *x,
                    Size weight_rows, Buffer out)
{
    Planning *p = inner_open(inner, layer, x->offsets ? KIND_GROUPED : KIND_GEMM, role);
    Config *c = p->config;
    unset_layer_fields(c);
    p->options.no_workspace = true; /* partial sums would outgrow the rows themselves */

    bind_size(p, ARG_M, x->rows);
    bind_size(p, ARG_N, weight_rows);
    bind_size(p, ARG_K, x->columns);
    bind_tensor(p, TENSOR_A, x->values);
    bind_tensor(p, TENSOR_SCALE_A, x->scales);
    bind_tensor(p, TENSOR_C, out);
    if (x->row_index)
        bind_tensor(p, TENSOR_ROW_INDEX, *x->row_index);
    if (x->offsets)
        bind_tensor(p, TENSOR_OFFSETS, *x->offsets);

    /* A GEMM moves its bias in pairs where it moves its output so. */
    bool odd_bias = c->use_bias && c->c_alignment < type_bits(c->c_type) / 4;
    c->a_type = x->values.format.type;
    c->a_alignment = x->values.format.alignment;
    c->c_type = out.format.type;
    c->c_alignment = odd_bias ? c->c_alignment : out.format.alignment;
    settle_types(p);
    return p;
}

void scatter_outputs(Planning *p, Buffer tokens, Buffer weights)
{
    p->config->atomics = true;
    bind_tensor(p, TENSOR_TOPK_IDS, tokens);
    bind_tensor(p, TENSOR_TOPK_WEIGHTS, weights);
}

Status plan_inner_gemm(Planning *p)
{
    char *origin = p->plan->origin, earlier[sizeof p->plan->origin], own[sizeof earlier];
    strcpy(earlier, origin);
    TRY(plan_gemm(p));
    strcpy(own, origin);
    if (*earlier && strcmp(earlier, own) != 0)
        snprintf(origin, sizeof own, "%.90s, then %.90s", earlier, own);
    return SM100EMIT_OK;
}

Status require_order(Planning *p)
{
    if (p->config->atomics && p->config->batch_invariant)
        return REFUSE(p, FIELD_ATOMICS, "their order varies, which batch_invariant forbids");
    if (p->config->pdl_level == PDL_NO_WAIT_AT_END)
        return REFUSE(p, FIELD_PDL_LEVEL, "a layer's kernels must wait for each other; try 1");
    return SM100EMIT_OK;
}
