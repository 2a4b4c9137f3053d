#include "src/sim/isa/box.h"

enum { MAX_ROW_BYTES = 256 * 8, CHUNK = 16, SWIZZLE_128B = 3 };

/* TYPE_NONE where the copy would have to convert or pad. */
static Type element_type(const TensorMap *map)
{
    static const Type types[] = {
        [MAP_U8] = TYPE_U8,     [MAP_U16] = TYPE_U16,     [MAP_U32] = TYPE_U32,
        [MAP_S32] = TYPE_S32,   [MAP_U64] = TYPE_U64,     [MAP_S64] = TYPE_S64,
        [MAP_F16] = TYPE_F16,   [MAP_F32] = TYPE_F32,     [MAP_F64] = TYPE_F64,
        [MAP_BF16] = TYPE_BF16, [MAP_F32_FTZ] = TYPE_F32, [MAP_16U4_ALIGN8B] = TYPE_E2M1,
    };
    return map->type < COUNT(types) ? types[map->type] : TYPE_NONE;
}

static int64_t bytes_of(const TensorMap *map, int64_t elements)
{
    return elements * type_info[element_type(map)].bits / 8;
}

static uint32_t swizzle_span(const TensorMap *map)
{
    return CHUNK << map->swizzle;
}

/* How many elements the box takes along a dimension. */
static uint32_t extent(const TensorMap *map, int dimension)
{
    return (map->box[dimension] + map->element_stride[dimension] - 1U) /
           map->element_stride[dimension];
}

/* A kernel can hand over any bytes, so what the copy's own safety rests on is checked again. */
static bool is_encoded(const TensorMap *map)
{
    bool sound = map->magic == TENSOR_MAP_MAGIC && map->rank >= 1 && map->rank <= 5;
    for (int i = 0; sound && i < map->rank; i++)
        sound = map->box[i] >= 1 && map->box[i] <= 256 && map->element_stride[i] >= 1 &&
                map->size[i] <= (uint64_t)1 << 32;
    return sound;
}

static TensorMap read_map(const Step *step, int index, uint32_t lane)
{
    Place place = memory_place(step, SPACE_GENERIC, step_value(step, index, lane), 64);
    Access access = step_access(step, ACCESS_READ);
    access.needs_constant = true;
    TensorMap map;
    memcpy(&map, memory_at(step, &access, place, sizeof map), sizeof map);
    shadow_finish(&access);
    if (!is_encoded(&map))
        step_fail(step, FAULT_ILLEGAL, "operand %d does not point at a tensor map", index + 1);
    if (!element_type(&map) || map.swizzle > SWIZZLE_128B || map.element_stride[0] != 1)
        step_fail(step, FAULT_ILLEGAL, "the simulator does not know this kind of tensor map");
    if (map.rank != step->operands[index].count)
        step_fail(step, FAULT_ILLEGAL, "the tensor map has %u dimensions", map.rank);
    return map;
}

Box box_from_operand(const Step *step, int index, uint32_t lane, bool stores)
{
    Box box = {.map = read_map(step, index, lane)};
    const TensorMap *map = &box.map;
    box.row_bytes = (uint32_t)bytes_of(map, map->box[0]);
    uint64_t bytes = box.row_bytes;
    for (int i = 0; i < map->rank; i++) {
        box.corner[i] = (int32_t)step_source(step, &step->operands[index].items[i])[lane];
        bytes *= i > 0 ? extent(map, i) : 1;
        if (stores && box.corner[i] < 0)
            step_fail(step, FAULT_ILLEGAL, "a store cannot start at the coordinate %d",
                      box.corner[i]);
    }
    if (!bytes || bytes > MAX_SHARED_BYTES || box.row_bytes % CHUNK)
        step_fail(step, FAULT_ILLEGAL, "the box does not fit in shared memory");
    if (map->swizzle && box.row_bytes != swizzle_span(map))
        step_fail(step, FAULT_ILLEGAL,
                  "the ISA gives no layout for rows of %u bytes under a swizzle of %u",
                  box.row_bytes, swizzle_span(map));
    if ((int64_t)box.corner[0] * type_info[element_type(map)].bits % (CHUNK * INT64_C(8)))
        step_fail(step, FAULT_ALIGNMENT, "the first coordinate, %d, is not a multiple of 16 bytes",
                  box.corner[0]);
    box.bytes = (uint32_t)bytes;
    return box;
}

/* The part of one row of the box that lies inside the tensor. */
typedef struct {
    uint64_t address;
    uint32_t skipped, bytes;
} Stretch;

static Stretch stretch_of(const Box *box, uint32_t row)
{
    const TensorMap *map = &box->map;
    int64_t start = box->corner[0] < 0 ? 0 : box->corner[0];
    int64_t end = (int64_t)box->corner[0] + map->box[0];
    end = end < (int64_t)map->size[0] ? end : (int64_t)map->size[0];
    if (start >= end)
        return (Stretch){0};
    uint64_t address = map->address + (uint64_t)bytes_of(map, start);
    for (int i = 1; i < map->rank; row /= extent(map, i++)) {
        int64_t at = box->corner[i] + (int64_t)(row % extent(map, i)) * map->element_stride[i];
        if (at < 0 || at >= (int64_t)map->size[i])
            return (Stretch){0};
        address += (uint64_t)at * map->stride[i - 1];
    }
    return (Stretch){address, (uint32_t)bytes_of(map, start - box->corner[0]),
                     (uint32_t)bytes_of(map, end - start)};
}

/* Where in the image a chunk lies. A swizzle only permutes the chunks within a row. */
static uint32_t swizzled(const Box *box, uint32_t offset, uint32_t at)
{
    return memory_swizzle(offset + at, swizzle_span(&box->map)) - offset;
}

void box_load(const Box *box, Access *read, uint8_t *image, uint32_t offset)
{
    for (uint32_t row = 0; row < box->bytes / box->row_bytes; row++) {
        uint8_t line[MAX_ROW_BYTES];
        Stretch stretch = stretch_of(box, row);
        memset(line, box->map.fill_nan ? POISON : 0, box->row_bytes);
        if (stretch.bytes)
            memcpy(line + stretch.skipped, memory_global(read, stretch.address, stretch.bytes),
                   stretch.bytes);
        for (uint32_t at = 0; at < box->row_bytes; at += CHUNK)
            memcpy(image + swizzled(box, offset, row * box->row_bytes + at), line + at, CHUNK);
    }
}

void box_store(const Box *box, Access *write, const uint8_t *image, uint32_t offset,
               Reduction reduction)
{
    Type type = element_type(&box->map);
    if (reduction != REDUCE_EXCHANGE && type_info[type].bits < 16)
        machine_fail(write->machine, &write->event.origin, FAULT_ILLEGAL,
                     "elements of type .%s cannot be reduced", type_info[type].name);
    for (uint32_t row = 0; row < box->bytes / box->row_bytes; row++) {
        uint8_t line[MAX_ROW_BYTES];
        Stretch stretch = stretch_of(box, row);
        if (!stretch.bytes)
            continue;
        /* An H100 clips a row only at whole chunks, and so writes past the tensor's edge. */
        stretch.bytes = (stretch.bytes + CHUNK - 1) / CHUNK * CHUNK;
        for (uint32_t at = 0; at < box->row_bytes; at += CHUNK)
            memcpy(line + at, image + swizzled(box, offset, row * box->row_bytes + at), CHUNK);
        reduction_merge(reduction, type, memory_global(write, stretch.address, stretch.bytes),
                        line + stretch.skipped, stretch.bytes);
    }
}
