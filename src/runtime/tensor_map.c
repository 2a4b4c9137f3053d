#include "src/runtime/tensor_map.h"

static CUtensorMapDataType map_type(DataType type)
{
    switch (type) {
    case TYPE_BF16:
        return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case TYPE_F16:
        return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case TYPE_F32:
        return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case TYPE_I32:
        return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case TYPE_I64:
        return CU_TENSOR_MAP_DATA_TYPE_INT64;
    default:
        return CU_TENSOR_MAP_DATA_TYPE_UINT8;
    }
}

/* Swizzles and L2 promotions are both numbered 0 for none, then 1, 2, 3 as the bytes double. */
static unsigned doubling_code(unsigned bytes, unsigned smallest)
{
    return MIN(bytes / smallest, 3);
}

/* The driver takes no empty map. Such a one is never read, so any element in memory will do. */
static int64_t address_of(const TensorMap *map, const Binding *binding, bool empty)
{
    return empty ? binding->views[TENSOR_C].address & -16 : binding->values[map->address];
}

static Status encode(const Driver *driver, const TensorMap *map, const Binding *binding,
                     CUtensorMap *encoded, MapState *state, Error *err)
{
    static const uint32_t unit_strides[MAX_RANK] = {1, 1, 1, 1, 1};
    const int64_t *values = binding->values;
    state->empty = values[map->address] == 0;
    for (int i = 0; i < map->rank; i++)
        state->empty |= values[map->dims[i]] == 0;

    uint64_t dims[MAX_RANK], strides[MAX_RANK], span = type_bits(map->type) / 8;
    uint32_t box[MAX_RANK];
    for (int i = 0; i < map->rank; i++) {
        box[i] = (uint32_t)values[map->box[i]];
        dims[i] = state->empty ? 1 : values[map->dims[i]];
        strides[i] = i == 0 ? span : state->empty ? 16 : (uint64_t)values[map->strides[i]];
        span += i && i == map->spanning_side ? 0 : (dims[i] - 1) * strides[i];
    }
    state->small = span < 128 << 10;
    void *address = device_pointer(address_of(map, binding, state->empty));
    return CU(driver, cuTensorMapEncodeTiled,
              (encoded, map_type(map->type), map->rank, address, dims, strides + 1, box,
               unit_strides, CU_TENSOR_MAP_INTERLEAVE_NONE, doubling_code(map->swizzle, 32),
               doubling_code(map->l2_promotion, 64), CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
              err);
}

Status tensor_map_update(const Driver *driver, int capability, const TensorMap *map,
                         const Binding *binding, CUtensorMap *encoded, MapState *state, Error *err)
{
    if (state->address && !map->spanning_side) {
        int64_t address = address_of(map, binding, state->empty);
        if (address == state->address)
            return SM100EMIT_OK;
        state->address = 0;
        TRY(CU(driver, cuTensorMapReplaceAddress, (encoded, device_pointer(address)), err));
    } else {
        TRY(encode(driver, map, binding, encoded, state, err));
    }
    state->address = address_of(map, binding, state->empty);

    /* With bit 85, Blackwell may read past a small tensor and fault. Some drivers set it anyway. */
    if (capability >= 100 && state->small)
        encoded->opaque[1] &= ~(UINT64_C(1) << (85 - 64));
    return SM100EMIT_OK;
}
