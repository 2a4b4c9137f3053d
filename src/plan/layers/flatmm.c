#include "src/plan/layers/flatmm.h"
#include "src/plan/gemm/launch.h"
#include "src/plan/layers/feed_forward.h"
#include "src/plan/layers/moe.h"

static const Shape usual_block = {.m = 32, .n = 128, .k = 512}; /* tokens, columns, slice */

static Status resolve_flatmm(Planning *p)
{
    Config *c = p->config;
    if (!target_has(p, HAS_TMA))
        return REFUSE(p, FIELD_TARGET, "flatmm_sn needs sm_90a or sm_100a; kind = moe runs here");
    TRY(require_order(p));
    TRY(resolve_types(p));
    if (type_bits(c->a_type) != 16)
        return REFUSE(p, FIELD_A_TYPE, "flatmm_sn takes bf16 or f16");
    settle(p, FIELD_NUM_EXPERTS, 1, "the default");
    settle(p, FIELD_TOP_K, 1, "the default");
    settle_alignment(p, FIELD_A_ALIGNMENT, c->a_type, c->k);
    settle_alignment(p, FIELD_B_ALIGNMENT, c->b_type, c->transpose_b ? c->k : c->n);
    settle_alignment(p, FIELD_C_ALIGNMENT, c->c_type, c->n);

    settle_shape(p, FIELD_BLOCK_TILE_SHAPE, usual_block,
                 "tokens, columns at a time, and width of a slice");
    Shape block = c->block_tile_shape;
    int depth = k_tile_depth(p);
    bool fits = (block.m + block.n) * (int64_t)block.k * 2 <= p->target->shared_bytes - 2048;
    if (block.m % 8 || block.m > 256 || (block.n != 64 && block.n != 128) || block.k % depth ||
        block.k < 2 * depth || !fits)
        return REFUSE(p, FIELD_BLOCK_TILE_SHAPE,
                      "a block is 8 to 256 tokens in eights, 64 or 128 columns and a slice "
                      "a multiple of 64 from 128, all within shared memory; try 32x128x512");
    return SM100EMIT_OK;
}

static void declare_flatmm_tensors(Planning *p, Formula rows)
{
    Formula experts = f_int(p, p->config->num_experts);
    Formula n = argument(p, ARG_N), k = argument(p, ARG_K);
    declare_rows(p, rows, n);
    declare_weights(p, (Weights){.values = TENSOR_B}, n, k);
    declare_tensor(p, TENSOR_OFFSETS, TYPE_I32, ONE, ONE, experts);
    declare_tensor(p, TENSOR_ROW_INDEX, TYPE_I32, ONE, ONE, rows);
    declare_tensor(p, TENSOR_TOPK_WEIGHTS, TYPE_F32, ONE, ONE, rows);
}

/* In K tiles. A short K needs no more than itself. */
static int slice_tiles(const Planning *p)
{
    const Config *c = p->config;
    int length = c->k == AUTO ? c->block_tile_shape.k : MIN(c->block_tile_shape.k, c->k);
    return MAX(CEIL_DIV(length, k_tile_depth(p)), 2);
}

static Planning *open_stream(Inner *inner, Planning *layer, const Activations *y, Buffer out)
{
    Planning *p = open_gemm(inner, layer, "flatmm_sn", y, size_of(layer, ARG_N), out);
    Config *c = p->config;
    Shape block = c->block_tile_shape;
    c->swap_ab = true;
    c->mma_shape = (Shape){MIN(block.n, p->mma->most_rows), block.m, p->mma->k};
    c->block_tile_shape = (Shape){block.n, block.m, k_tile_depth(p)};
    c->cta_group = 1;
    c->cluster_shape = (Shape){1, 1, 1};
    c->store_path = STORE_REGISTER;
    c->num_pipeline_stages = p->slice_tiles = slice_tiles(layer);
    c->max_sms = p->options.device->sm_count; /* makes it persistent on every target */
    settle(p, FIELD_PDL_LEVEL, PDL_AT_END, NULL);
    return p;
}

/* Each slice's sums go to the workspace. A sort lists each token's rows, which it then adds up. */
static Status add_in_order(Planning *layer, const Activations *y)
{
    Buffer tokens = callers_buffer(layer, TENSOR_ROW_INDEX);
    tokens.parts[PART_ROW_STRIDE] = ONE;
    Sorted lists =
        add_sort(layer, (Sort){.key_type = TYPE_I32}, tokens, y->rows, 1, argument(layer, ARG_M));

    Formula n = argument(layer, ARG_N), slices = slice_count(layer, slice_tiles(layer));
    Buffer sums = scratch_matrix(layer, TYPE_F32, f_mul(layer, slices, y->rows.formula), n);
    Inner inner;
    TRY(plan_inner_gemm(open_stream(&inner, layer, y, sums)));

    Planning *p = inner_open(&inner, layer, KIND_FLATMM_SN, "flatmm_sn_combine");
    bind_tensor(p, TENSOR_A, sums);
    bind_tensor(p, TENSOR_RESIDUAL, callers_buffer(p, TENSOR_C));
    Combine combine = {sums.format, .weight_type = TYPE_F32, .listed = true, .use_residual = true};
    Launch *launch = add_combine(p, combine, n);
    pass_tensor(p, launch, TENSOR_TOPK_WEIGHTS, 0);
    pass_param(layer, launch, "rows", PARAM_S32, y->rows.formula);
    pass_param(layer, launch, "slices", PARAM_S32, slices);
    pass_param(layer, launch, "last_offset", PARAM_U64, last_offset(p, y));
    pass_param(layer, launch, "lists", PARAM_U64, lists.row_index.parts[PART_DATA]);
    pass_param(layer, launch, "list_ends", PARAM_U64, lists.offsets.parts[PART_DATA]);
    return SM100EMIT_OK;
}

Status plan_flatmm_sn(Planning *p)
{
    TRY(resolve_flatmm(p));
    Size rows = size_times(p, size_of(p, ARG_M), p->config->top_k);
    declare_flatmm_tensors(p, rows.formula);
    Buffer offsets = callers_buffer(p, TENSOR_OFFSETS);
    Activations y = {rows, size_of(p, ARG_K), callers_buffer(p, TENSOR_A), .offsets = &offsets};
    if (!p->config->atomics)
        return add_in_order(p, &y);

    Inner inner;
    Planning *stream = open_stream(&inner, p, &y, callers_buffer(p, TENSOR_C));
    scatter_outputs(stream, callers_buffer(p, TENSOR_ROW_INDEX),
                    callers_buffer(p, TENSOR_TOPK_WEIGHTS));
    return plan_inner_gemm(stream);
}
