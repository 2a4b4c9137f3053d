#include "src/plan/layers/mlp.h"
#include "src/plan/layers/feed_forward.h"
#include "src/plan/layers/rowwise.h"

static bool names_a_choice(const Config *c)
{
    FOR_CHOICES(field)
        if (config_is_set(c, field) && field != FIELD_PDL_LEVEL)
            return true;
    return false;
}

static bool has_tuned_up(const Planning *p)
{
    Config up = *p->config;
    up.kind = KIND_GEMM;
    up.n = up.n == AUTO ? AUTO : 2 * up.n;
    unset_layer_fields(&up);
    return table_find(p->options.table, &up);
}

static Status resolve_norm(Planning *p)
{
    Config *c = p->config;
    if (!c->use_norm)
        return not_applicable(p, FIELD_NORM_IN_LOADS, false, "it needs use_norm");
    const char *obstacle =
        p->family->norm_obstacle ? p->family->norm_obstacle(p) : "it is for sm_90a";
    if (obstacle && c->norm_in_loads == true)
        return REFUSE(p, FIELD_NORM_IN_LOADS, "%s; leave it out", obstacle);

    /* Every CTA repeats the work. It adds the squares in another order than the norm's kernel. */
    bool pays = size_or_large(c->m) <= NORM_FEW_TOKENS;
    bool is_free = !c->batch_invariant && !names_a_choice(c) && !has_tuned_up(p);
    bool fuses = !obstacle && pays && is_free;
    settle(p, FIELD_NORM_IN_LOADS, fuses,
           fuses ? "with so few tokens, it saves a launch" : "the norm is a kernel of its own");
    return SM100EMIT_OK;
}

static Status plan_advised(Planning *p, bool is_first, const Config *layer)
{
    if (p->family->advise_mlp)
        p->family->advise_mlp(p, is_first, layer->norm_in_loads == true);
    return plan_inner_gemm(p);
}

Status plan_mlp(Planning *p)
{
    const Config *c = p->config;
    TRY(resolve_feed_forward(p));
    TRY(resolve_norm(p));

    Activations x = {size_of(p, ARG_M), size_of(p, ARG_K), .values = callers_buffer(p, TENSOR_A)};
    if ((c->use_norm && !c->norm_in_loads) || p->a.scales != UNSCALED)
        add_row_pass(p, c->use_norm ? "mlp_norm" : "mlp_prepare", &x, c->use_norm);

    Inner inner;
    Planning *up = open_gate_and_up(&inner, p, &x);
    if (c->norm_in_loads == true)
        up->config->norm_offset = c->norm_offset;
    TRY(plan_advised(up, true, c));
    quantize_hidden(p, &x);

    Planning *down = open_down(&inner, p, &x, callers_buffer(p, TENSOR_C));
    down->config->use_residual = c->use_residual;
    return plan_advised(down, false, c);
}
