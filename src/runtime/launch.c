/* Launching: the contract's formulas become tensor maps, parameters and grids. */
#include <inttypes.h>

#include "src/base/math.h"
#include "src/runtime/kernel.h"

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

/*
 * With bit 85 set, Blackwell's TMA may read past a tensor and fault. Some drivers set it on tensors
 * too small to allow that, so it is cleared below 128 KiB.
 */
static void clear_bit_85_if_small(CUtensorMap *encoded, const TensorMap *map, const uint64_t *dims,
                                  const uint64_t *strides)
{
    uint64_t span = dims[0] * type_bits(map->type) / 8;
    for (int i = 1; i < map->rank; i++)
        span += (dims[i] - 1) * strides[i];
    if (span < 128 << 10)
        encoded->opaque[1] &= ~(UINT64_C(1) << (85 - 64));
}

static Status encode_map(const Kernel *kernel, const TensorMap *map, const Binding *binding,
                         CUtensorMap *encoded, Error *err)
{
    static const uint32_t unit_strides[MAX_RANK] = {1, 1, 1, 1, 1};
    uint64_t address = binding->values[map->address], dims[MAX_RANK] = {1}, strides[MAX_RANK];
    bool empty = address == 0;
    for (int i = 0; i < map->rank; i++) {
        dims[i] = binding->values[map->dims[i]];
        strides[i] = binding->values[map->strides[i]];
        empty |= dims[i] == 0;
    }
    /* The driver takes no empty map. This one is never read, so any element in memory will do. */
    for (int i = 0; empty && i < map->rank; i++) {
        address = binding->output & -16;
        dims[i] = 1;
        strides[i] = 16;
    }
    TRY(CU(kernel->context.driver, cuTensorMapEncodeTiled,
           (encoded, map_type(map->type), map->rank, device_pointer(address), dims, strides + 1,
            (const uint32_t *)map->box, unit_strides, CU_TENSOR_MAP_INTERLEAVE_NONE,
            doubling_code(map->swizzle, 32), doubling_code(map->l2_promotion, 64),
            CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
           err));
    if (kernel->capability >= 100)
        clear_bit_85_if_small(encoded, map, dims, strides);
    return SM100EMIT_OK;
}

static Status check_limits(const Launch *launch, const Entry *entry, const int64_t *values,
                           Error *err)
{
    int64_t clusters = values[launch->clusters];
    if (clusters > MAX_CLUSTERS ||
        MIN(clusters, entry->most_clusters) * launch->cluster.m > INT32_MAX)
        return fail(err, SM100EMIT_EARGUMENT,
                    "the problem has %" PRId64 " tiles, more than one launch can count", clusters);
    for (const Param *it = launch->params; it < launch->params + launch->param_count; it++)
        if (it->type == PARAM_S32 && values[it->value] > INT32_MAX)
            return fail(err, SM100EMIT_EARGUMENT,
                        "the kernel's %s would be %" PRId64 ", which does not fit in 32 bits",
                        it->name, values[it->value]);
    return SM100EMIT_OK;
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "a 32-bit parameter is read from the first half of its term's value");

static Status submit(const Kernel *kernel, int index, Binding *binding, CUstream stream, Error *err)
{
    const Launch *launch = &kernel->contract.launches[index];
    const Entry *entry = &kernel->entries[index];
    int clusters = (int)MIN(binding->values[launch->clusters], entry->most_clusters);
    if (clusters <= 0)
        return SM100EMIT_OK;

    CUtensorMap maps[MAX_MAPS];
    for (int i = 0; i < launch->map_count; i++)
        TRY(encode_map(kernel, &launch->maps[i], binding, &maps[i], err));
    void *params[MAX_PARAMS], **next = params;
    for (const Param *it = launch->params; it < launch->params + launch->param_count; it++)
        if (!it->baked)
            *next++ = it->type == PARAM_TENSOR_MAP ? (void *)&maps[it->value]
                                                   : (void *)&binding->values[it->value];
    GridConfig grid;
    grid_configure(&entry->grid, clusters, stream, &grid);
    return CU(kernel->context.driver, cuLaunchKernelEx,
              (&grid.config, entry->function, params, NULL), err);
}

Status kernel_launch(const Kernel *kernel, const Problem *problem, Error *err)
{
    const Contract *contract = &kernel->contract;
    Binding binding;
    TRY(problem_bind(contract, &kernel->formulas, problem, &binding, err));
    if (!binding.output)
        return SM100EMIT_OK;
    for (int i = 0; i < contract->launch_count; i++)
        TRY(check_limits(&contract->launches[i], &kernel->entries[i], binding.values, err));

    bool pushed = false;
    Status status = context_enter(&kernel->context, &pushed, err);
    for (int i = 0; !status && i < contract->launch_count; i++)
        status = submit(kernel, i, &binding, problem->stream, err);
    return context_leave(&kernel->context, pushed, status, err);
}

size_t kernel_workspace_size(const Kernel *kernel, const Problem *problem)
{
    if (!kernel->contract.workspace_bytes)
        return 0;
    Binding binding;
    problem_bind_sizes(&kernel->contract, &kernel->formulas, problem, &binding);
    return binding.values[kernel->contract.workspace_bytes];
}
