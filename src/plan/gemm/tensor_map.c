#include "src/plan/gemm/tensor_map.h"
#include "src/plan/gemm/tensors.h"
#include "src/plan/spec/contract_write.h"

Formula batch_count(Planning *p, Tensor tensor)
{
    int groups = p->gemm->schedule.groups;
    if (!groups)
        return argument(p, ARG_BATCH);
    return f_int(p, tensor == TENSOR_B ? groups : 1);
}

unsigned by_batch(const Planning *p, Tensor tensor)
{
    bool is_vector = false;
    FOR_TERMS(term, p->terms)
        is_vector |= term->tensor == tensor && term->axis == AXIS_WEIGHT && !term->is_scale;
    bool per_group =
        is_vector || tensor == TENSOR_B || tensor == TENSOR_SCALE_B || tensor == TENSOR_ZERO_B;
    return (p->gemm->schedule.groups ? per_group : !is_vector) ? BY_BATCH : 0;
}

static Formula in_bytes(Planning *p, Formula elements, DataType type)
{
    int bits = type_bits(type);
    return bits < 8 ? f_cdiv_int(p, elements, 8 / bits) : f_mul_int(p, elements, bits / 8);
}

void add_side(Planning *p, TensorMap *map, Formula length, Formula stride_bytes, int box)
{
    map->dims[map->rank] = f_max_int(p, length, 1);
    map->strides[map->rank] = map->rank ? f_max_int(p, stride_bytes, 16) : 0;
    map->box[map->rank++] = f_int(p, box);
}

Formula add_batches(Planning *p, TensorMap *map, Tensor tensor, DataType type)
{
    Formula stride = by_batch(p, tensor) ? tensor_arg(p, tensor, PART_BATCH_STRIDE) : 0;
    Formula step = f_min_int(p, stride, 1);
    add_side(p, map, f_mul(p, batch_count(p, tensor), step), in_bytes(p, stride, type), 1);
    return step;
}

/* Rows as (gates of a block, gate or up, block): any layout then arrives in the tile's order. */
static void add_reordered_rows(Planning *p, TensorMap *map, Formula row_bytes, const Operand *o)
{
    int block = p->gemm->epilogue.pair_distance;
    bool pairs = p->gemm->epilogue.layout == LAYOUT_PAIRS;
    Formula gates = f_cdiv_int(p, argument(p, ARG_N), 2);
    Formula next_gate = f_mul_int(p, row_bytes, pairs ? 2 : 1);
    Formula its_up = pairs ? row_bytes : f_mul(p, row_bytes, gates);
    if (o->joined) {
        Formula gate = map->address, up = tensor_arg(p, TENSOR_B_PART2, PART_DATA);
        map->address = f_min(p, gate, up);
        its_up = f_sub(p, f_max(p, gate, up), map->address);
        map->spanning_side = map->rank + 1;
    }
    add_side(p, map, f_int(p, block), next_gate, block);
    add_side(p, map, f_int(p, 2), its_up, 2);
    add_side(p, map, f_cdiv_int(p, gates, block), f_mul_int(p, next_gate, block),
             o->box_lines / (2 * block));
}

void pass_operand_map(Planning *p, Launch *launch, Tensor tensor, const Operand *o, Formula rows)
{
    int bytes = MAX(bits_of(o) / 8, 1);
    Formula stored = stored_columns(p, o->format.type, argument(p, ARG_K));
    Formula depth = f_cdiv_int(p, stored, CEIL_DIV(8, bits_of(o)));
    Formula line_bytes = in_bytes(p, tensor_arg(p, tensor, PART_ROW_STRIDE), o->format.type);
    TensorMap map = {
        .type = bytes == 1 ? TYPE_UE8M0 : o->format.type,
        .address = tensor_arg(p, tensor, PART_DATA),
        .swizzle = o->swizzle,
        .l2_promotion = 128,
    };
    int panel = o->swizzle / bytes;
    add_side(p, &map, o->box_spans_panels ? f_int(p, panel) : o->k_major ? depth : rows, 0, panel);
    if (o->reordered)
        add_reordered_rows(p, &map, line_bytes, o);
    else
        add_side(p, &map, o->k_major ? rows : depth, line_bytes, o->box_lines);
    if (o->box_spans_panels)
        add_side(p, &map, f_cdiv_int(p, depth, panel), f_int(p, o->swizzle), o->panels);
    Formula step = add_batches(p, &map, tensor, o->format.type);
    char name[2 * sizeof launch->params->name], *suffix = stpcpy(name, tensor_name(tensor));
    strcpy(suffix, "_map");
    contract_add_map(p->contract, launch, name, &map);
    if (o->has_edge_map) {
        Formula before = f_sub(p, f_cdiv_int(p, rows, o->box_lines), ONE);
        map.box[1] = f_sub(p, rows, f_mul_int(p, before, o->box_lines));
        contract_add_map(p->contract, launch, "a_edge_map", &map);
    }
    strcpy(suffix, "_batch_step");
    pass_param(p, launch, name, PARAM_S32, step);
}

void add_output_map(Planning *p, Launch *launch, const char *name, StoreBox box)
{
    DataType type = p->gemm->c.type;
    TensorMap map = {type, .address = tensor_arg(p, TENSOR_C, PART_DATA), .swizzle = box.swizzle};
    Formula features = f_cdiv_int(p, argument(p, ARG_N), halving(p->gemm));
    add_side(p, &map, features, 0, box.features);
    add_side(p, &map, argument(p, ARG_M),
             in_bytes(p, tensor_arg(p, TENSOR_C, PART_ROW_STRIDE), type), box.tokens);
    add_batches(p, &map, TENSOR_C, type);
    contract_add_map(p->contract, launch, name, &map);
}
