/* cuTensorMapEncodeTiled, with every requirement that the driver's reference states. */
#include "src/sim/driver/driver.h"

#include <string.h>

enum { MAX_RANK = 5, MAX_BOX = 256, MAX_ELEMENT_STRIDE = 8, MAX_L2_PROMOTION = 3 };

/* The values of CUtensorMapSwizzle. */
enum { NO_SWIZZLE, SPAN_32B, SPAN_64B, SPAN_128B, ATOM_32B, ATOM_32B_FLIP, ATOM_64B };

#define NEED(condition, ...) REQUIRE(condition, INVALID_VALUE, "tensor map: " __VA_ARGS__)

static uint32_t element_bits(unsigned type)
{
    static const uint8_t bits[] = {8, 16, 32, 32, 64, 64, 16, 32, 64, 16, 32, 32, 32, 4};
    return bits[type];
}

static Result check_modes(unsigned type, unsigned swizzle, unsigned fill)
{
    NEED(type <= MAP_16U6_ALIGN16B, "there is no data type %u", type);
    NEED(swizzle <= ATOM_64B, "there is no swizzle %u", swizzle);
    NEED(fill <= 1, "there is no fill %u", fill);
    NEED(!fill || (type >= MAP_F16 && type <= MAP_TF32_FTZ), "only floats can fill with NaN");
    NEED(driver_options()->major >= 10 || type < MAP_16U4_ALIGN8B,
         "packed types need compute capability 10.0");
    REQUIRE(type <= MAP_16U4_ALIGN8B, NOT_SUPPORTED, "the simulator lacks padded tensor maps");
    REQUIRE(swizzle <= SPAN_128B, NOT_SUPPORTED, "the simulator lacks swizzles with wide atoms");
    return CUDA_SUCCESS;
}

static Result check_innermost(const TensorMap *map)
{
    static const uint32_t spans[] = {UINT32_MAX, 32, 64, 128};
    uint32_t bits = map->box[0] * element_bits(map->type);
    NEED(bits % 128 == 0, "the box's rows are %u bits, not a multiple of 16 bytes", bits);
    NEED(bits / 8 <= spans[map->swizzle],
         "the box's rows are %u bytes, wider than a %u-byte swizzle", bits / 8,
         spans[map->swizzle]);
    NEED(map->type != MAP_16U4_ALIGN8B || map->size[0] % 2 == 0, "packed rows must be whole bytes");
    return CUDA_SUCCESS;
}

static Result check_alignment(const TensorMap *map)
{
    NEED(map->address && map->address % 16 == 0, "the address is null or not a multiple of 16");
    for (unsigned i = 0; i + 1 < map->rank; i++)
        NEED(map->stride[i] % 16 == 0 && map->stride[i] >> 40 == 0,
             "dimension %u's stride is %llu, not a multiple of 16 below 2^40", i + 1,
             (unsigned long long)map->stride[i]);
    return CUDA_SUCCESS;
}

static Result add_dimension(TensorMap *map, uint64_t size, uint32_t box, uint32_t step)
{
    unsigned i = map->rank++;
    NEED(size >= 1 && size <= 1ULL << 32, "dimension %u's size is %llu, not 1 to 2^32", i,
         (unsigned long long)size);
    NEED(box >= 1 && box <= MAX_BOX, "dimension %u's box is %u, not 1 to 256", i, box);
    NEED(step >= 1 && step <= MAX_ELEMENT_STRIDE, "dimension %u's element stride is %u, not 1 to 8",
         i, step);
    map->size[i] = size;
    map->box[i] = (uint16_t)box;
    map->element_stride[i] = (uint8_t)step;
    return CUDA_SUCCESS;
}

EXPORT Result cuTensorMapEncodeTiled(void *encoded, unsigned type, uint32_t rank, void *address,
                                     const uint64_t *sizes, const uint64_t *strides,
                                     const uint32_t *box, const uint32_t *element_strides,
                                     unsigned interleave, unsigned swizzle, unsigned l2_promotion,
                                     unsigned fill)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(driver_options()->major >= 9, NOT_SUPPORTED, "tensor maps need compute capability 9.0");
    NEED(encoded && (uintptr_t)encoded % 64 == 0, "the map is null or not aligned to 64 bytes");
    NEED(rank >= 1 && rank <= MAX_RANK, "the rank is %u, not 1 to 5", rank);
    NEED(sizes && (strides || rank == 1) && box && element_strides, "an array is null");
    NEED(l2_promotion <= MAX_L2_PROMOTION, "there is no L2 promotion %u", l2_promotion);
    REQUIRE(interleave == 0, NOT_SUPPORTED, "the simulator lacks interleaved tensor maps");
    TRY(check_modes(type, swizzle, fill));

    TensorMap map = {
        .magic = TENSOR_MAP_MAGIC,
        .address = (uintptr_t)address,
        .type = (uint8_t)type,
        .swizzle = (uint8_t)swizzle,
        .fill_nan = (uint8_t)fill,
    };
    for (uint32_t i = 0; i < rank; i++) {
        TRY(add_dimension(&map, sizes[i], box[i], element_strides[i]));
        if (i > 0)
            map.stride[i - 1] = strides[i - 1];
    }
    TRY(check_alignment(&map));
    TRY(check_innermost(&map));
    memcpy(encoded, &map, sizeof map);
    return CUDA_SUCCESS;
}

EXPORT Result cuTensorMapReplaceAddress(void *encoded, void *address)
{
    ENTER(NEEDS_CONTEXT);
    NEED(encoded && (uintptr_t)encoded % 64 == 0, "the map is null or not aligned to 64 bytes");
    TensorMap map;
    memcpy(&map, encoded, sizeof map);
    NEED(map.magic == TENSOR_MAP_MAGIC, "it was never encoded");
    map.address = (uintptr_t)address;
    TRY(check_alignment(&map));
    memcpy(encoded, &map, sizeof map);
    return CUDA_SUCCESS;
}
