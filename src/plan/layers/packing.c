#include "src/plan/layers/packing.h"
#include "src/plan/layers/rowwise.h"

static Status resolve_packing(Planning *p, bool packs)
{
    const Config *c = p->config;
    settle_types(p);
    TRY(require_pdl(p));
    if ((packs ? c->a_type : c->c_type) != TYPE_BF16)
        return REFUSE(p, packs ? FIELD_A_TYPE : FIELD_C_TYPE, "bf12 holds bf16's values; try bf16");
    TRY(not_applicable(p, FIELD_B_TYPE, c->a_type, "rowwise has no B"));
    if (c->scaling != SCALING_NONE || c->scale_layout == SCALES_TILED)
        return REFUSE(p, c->scaling ? FIELD_SCALING : FIELD_SCALE_LAYOUT,
                      "bf12 has scales of its own");
    if (c->use_norm || c->norm_offset != 0)
        return REFUSE(p, c->use_norm ? FIELD_USE_NORM : FIELD_NORM_OFFSET,
                      "packing changes no value");
    return SM100EMIT_OK;
}

/* A warp takes a row. */
static void add_step(Planning *p, Bf12Step step, Tensor heads)
{
    enum { WARPS = 8 };
    static const char *const roles[] = {
        [BF12_CLEAR] = "bf12_clear", [BF12_PACK] = "bf12_pack", [BF12_UNPACK] = "bf12_unpack"};
    Planning named = *p;
    named.role = roles[step];
    Formula m = argument(p, ARG_M), items = step == BF12_CLEAR ? ONE : f_cdiv_int(p, m, WARPS);
    Launch *launch =
        add_worker(&named, &(KernelSpec){KERNEL_BF12, .bf12 = step}, WARPS * WARP, items);
    pass_tensor(p, launch, TENSOR_EXCEPTIONS, 0);
    if (step == BF12_CLEAR)
        return;
    pass_tensor(p, launch, TENSOR_A, BY_ROW);
    pass_tensor(p, launch, TENSOR_C, BY_ROW);
    pass_tensor(p, launch, heads, BY_ROW);
    pass_param(p, launch, "M", PARAM_S32, m);
    pass_param(p, launch, "K", PARAM_S32, argument(p, ARG_K));
    if (step == BF12_PACK)
        pass_param(p, launch, "room", PARAM_S32, f_max_int(p, argument(p, ARG_N), 1));
}

Status plan_packing(Planning *p)
{
    enum { WORD = 4 };
    const Config *c = p->config;
    bool packs = c->c_type == TYPE_BF12;
    TRY(resolve_packing(p, packs));
    TensorSpec *t = p->contract->tensors;
    Tensor heads = packs ? TENSOR_SCALE_C : TENSOR_SCALE_A;
    Formula m = argument(p, ARG_M), k = argument(p, ARG_K);
    declare_tensor(p, TENSOR_A, c->a_type, ONE, m, stored_columns(p, c->a_type, k));
    declare_tensor(p, TENSOR_C, c->c_type, ONE, m, stored_columns(p, c->c_type, k))->written = true;
    t[packs ? TENSOR_C : TENSOR_A].alignment = WORD;
    declare_bf12_tables(p, heads, TENSOR_EXCEPTIONS, ONE, m);
    if (packs) {
        t[heads].written = t[TENSOR_EXCEPTIONS].written = true;
        t[TENSOR_EXCEPTIONS].columns =
            f_mul_int(p, f_max_int(p, argument(p, ARG_N), 1), EXCEPTION_WORDS);
        add_step(p, BF12_CLEAR, heads);
    }
    add_step(p, packs ? BF12_PACK : BF12_UNPACK, heads);
    strcpy(p->plan->origin, "its types");
    return SM100EMIT_OK;
}
