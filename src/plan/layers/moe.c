#include "src/plan/layers/moe.h"
#include "src/plan/layers/feed_forward.h"
#include "src/plan/layers/rowwise.h"

Sorted add_sort(Planning *layer, Sort sort, Buffer keys, Size rows, int columns, Formula bins)
{
    enum { FEWEST_EACH = 4, MOST_EACH = 16, MOST_THREADS = 1024 };
    Size count = size_times(layer, rows, columns);
    Sorted sorted;
    sorted.offsets = scratch_vector(layer, TYPE_I32, bins);
    sorted.row_index = scratch_vector(layer, TYPE_I32, count.formula);

    Inner inner;
    Planning *p = inner_open(&inner, layer, layer->config->kind, "sort");
    int threads = threads_for(size_or_large(count.given), FEWEST_EACH, MOST_THREADS);
    /* Each round of loads waits for L2, so many keys take few long rounds. */
    sort.unroll = size_or_large(count.given) > FEWEST_EACH * MOST_THREADS ? MOST_EACH : FEWEST_EACH;
    p->plan->hash += (uint64_t)sort.unroll; /* which neither config nor contract shows */
    Launch *launch =
        add_worker(p, &(KernelSpec){KERNEL_SORT, .sort = sort}, threads, f_add_int(layer, bins, 1));
    bind_tensor(p, TENSOR_TOPK_IDS, keys);
    bind_tensor(p, TENSOR_OFFSETS, sorted.offsets);
    bind_tensor(p, TENSOR_ROW_INDEX, sorted.row_index);
    pass_tensor(p, launch, TENSOR_TOPK_IDS, BY_ROW);
    pass_tensor(p, launch, TENSOR_OFFSETS, 0);
    pass_tensor(p, launch, TENSOR_ROW_INDEX, 0);
    pass_param(layer, launch, "keys", PARAM_S32, count.formula);
    pass_param(layer, launch, "keys_per_row", PARAM_S32, f_int(layer, columns));
    pass_param(layer, launch, "bins", PARAM_S32, bins);
    if (sort.mapped) {
        pass_tensor(p, launch, TENSOR_EXPERT_MAP, 0);
        pass_param(layer, launch, "global_experts", PARAM_S32, argument(p, ARG_GLOBAL_EXPERTS));
    }
    if (sort.inverts) {
        sorted.positions = scratch_vector(p, TYPE_I32, count.formula);
        pass_param(layer, launch, "positions", PARAM_U64, sorted.positions.parts[PART_DATA]);
    }
    if (sort.carries_weights) {
        sorted.weights = scratch_vector(p, TYPE_F32, count.formula);
        pass_tensor(p, launch, TENSOR_TOPK_WEIGHTS, BY_ROW);
        pass_param(layer, launch, "row_weights", PARAM_U64, sorted.weights.parts[PART_DATA]);
    }
    return sorted;
}

Launch *add_combine(Planning *p, Combine combine, Formula columns)
{
    enum { FEW_TOKENS = 32 };
    const Config *config = p->config;
    int threads = size_or_large(config->m) <= FEW_TOKENS ? WARP : 4 * WARP;
    Formula segments = f_cdiv_int(p, columns, threads * CHUNK_VALUES);
    combine.to = (RowAccess){config->c_type, config->c_alignment};
    Launch *launch = add_worker(p, &(KernelSpec){KERNEL_COMBINE, .combine = combine}, threads,
                                f_mul(p, argument(p, ARG_M), segments));
    pass_param(p, launch, "M", PARAM_S32, argument(p, ARG_M));
    pass_param(p, launch, "columns", PARAM_S32, columns);
    pass_tensor(p, launch, TENSOR_C, BY_ROW);
    if (combine.use_residual)
        pass_tensor(p, launch, TENSOR_RESIDUAL, BY_ROW);
    if (combine.picks || combine.listed)
        pass_tensor(p, launch, TENSOR_A, BY_ROW);
    return launch;
}

/* The loads gather again for each tile of the weights, while a copy is made once. */
static bool gathers_cheaply(const Config *c)
{
    enum { FEW_ROWS = 64, SOME_ROWS = 256, NARROW = 2048 };
    int64_t rows_each = (int64_t)size_or_large(c->m) * c->top_k / c->num_experts;
    return rows_each <= (size_or_large(c->n) <= NARROW ? SOME_ROWS : FEW_ROWS);
}

static Status resolve_routing(Planning *p)
{
    Config *c = p->config;
    if (c->num_experts == AUTO || c->top_k == AUTO)
        return REFUSE(p, c->top_k == AUTO ? FIELD_TOP_K : FIELD_NUM_EXPERTS,
                      "an MoE layer must say num_experts and top_k");

    bool prepares = c->use_norm || p->a.scales != UNSCALED;
    if (prepares && c->gather_in_loads == true)
        return REFUSE(p, FIELD_GATHER_IN_LOADS,
                      "the kernel that normalizes or quantizes the tokens gathers them as well");
    bool few = gathers_cheaply(c);
    settle(p, FIELD_GATHER_IN_LOADS, few && !prepares,
           prepares ? "the tokens are copied anyway"
           : few    ? "it saves a launch and a copy"
                    : "with many tokens an expert, TMA repays the copy");

    Formula picks = f_int(p, c->top_k);
    declare_tensor(p, TENSOR_TOPK_IDS, c->id_type, ONE, argument(p, ARG_M), picks);
    declare_tensor(p, TENSOR_TOPK_WEIGHTS, c->topk_weight_type, ONE, argument(p, ARG_M), picks);
    if (c->use_expert_map)
        declare_tensor(p, TENSOR_EXPERT_MAP, c->index_type, ONE, ONE,
                       argument(p, ARG_GLOBAL_EXPERTS));
    else if (config_is_set(c, FIELD_INDEX_TYPE))
        return REFUSE(p, FIELD_INDEX_TYPE, "has no effect without use_expert_map");
    return SM100EMIT_OK;
}

/* The experts' outputs stay in sorted order, and each token then fetches its own. */
static Status add_down_and_combine(Planning *layer, const Activations *hidden, const Sorted *sorted)
{
    const Config *c = layer->config;
    Formula width = argument(layer, ARG_K);
    Buffer outputs = scratch_matrix(layer, c->c_type, hidden->rows.formula, width);
    Inner inner;
    TRY(plan_inner_gemm(open_down(&inner, layer, hidden, outputs)));

    Planning *p = inner_open(&inner, layer, KIND_MOE, "moe_combine");
    bind_tensor(p, TENSOR_A, outputs);
    Combine combine = {outputs.format, .weight_type = c->topk_weight_type, .picks = c->top_k,
                       .use_residual = c->use_residual};
    Launch *launch = add_combine(p, combine, width);
    pass_tensor(p, launch, TENSOR_TOPK_WEIGHTS, BY_ROW);
    pass_param(layer, launch, "positions", PARAM_U64, sorted->positions.parts[PART_DATA]);
    return SM100EMIT_OK;
}

/* The output starts as the residual, or as zeros, and the down projection adds to it. */
static Status add_scattering_down(Planning *layer, const Activations *hidden, const Sorted *sorted)
{
    Inner inner;
    add_combine(inner_open(&inner, layer, KIND_MOE, "moe_clear"),
                (Combine){.use_residual = layer->config->use_residual}, argument(layer, ARG_K));
    Planning *down = open_down(&inner, layer, hidden, callers_buffer(layer, TENSOR_C));
    scatter_outputs(down, sorted->row_index, sorted->weights);
    return plan_inner_gemm(down);
}

Status plan_moe(Planning *p)
{
    const Config *c = p->config;
    TRY(resolve_feed_forward(p));
    TRY(resolve_routing(p));
    if (c->atomics && c->c_type == TYPE_BF16 && !target_has(p, HAS_BF16_ATOMICS))
        return REFUSE(p, FIELD_ATOMICS, "on bf16 they need sm_90 or later; leave it out");

    Size tokens = size_of(p, ARG_M);
    Sort sort = {c->id_type,
                 c->topk_weight_type,
                 c->index_type,
                 .mapped = c->use_expert_map,
                 .inverts = !c->atomics || !c->gather_in_loads,
                 .carries_weights = c->atomics};
    Sorted sorted = add_sort(p, sort, callers_buffer(p, TENSOR_TOPK_IDS), tokens, c->top_k,
                             f_int(p, c->num_experts));

    Activations x = {size_times(p, tokens, c->top_k),       size_of(p, ARG_K),
                     .values = callers_buffer(p, TENSOR_A), .row_index = &sorted.row_index,
                     .positions = &sorted.positions,        .offsets = &sorted.offsets};
    if (!c->gather_in_loads)
        add_row_pass(p, "moe_gather", &x, c->use_norm);
    Inner inner;
    TRY(plan_inner_gemm(open_gate_and_up(&inner, p, &x)));
    quantize_hidden(p, &x);
    return (c->atomics ? add_scattering_down : add_down_and_combine)(p, &x, &sorted);
}
