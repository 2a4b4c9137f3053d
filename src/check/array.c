#include "src/check/array.h"

#include <math.h>
#include <sys/mman.h>

#include "src/base/math.h"
#include "src/check/parallel.h"
#include "src/check/random.h"

enum { TILE_ROWS = 128, TILE_COLUMNS = 4, BYTES_PER_TASK = 1 << 21 };

static int64_t line_length(const Array *array)
{
    if (array->tiled)
        return ROUND_UP(array->rows, TILE_ROWS) * ROUND_UP(array->columns, TILE_COLUMNS);
    return array->transposed ? array->rows : array->columns;
}

static int64_t lines_per_batch(const Array *array)
{
    if (array->tiled)
        return 1;
    return array->transposed ? array->columns : array->rows;
}

static size_t bytes_of(const Array *array, int64_t elements)
{
    return (size_t)CEIL_DIV(elements * type_bits(array->type), 8);
}

int64_t array_line_count(const Array *array)
{
    return line_length(array) ? array->batches * lines_per_batch(array) : 0;
}

Range array_line(const Array *array, int64_t line)
{
    int64_t lines = lines_per_batch(array);
    int64_t first = line / lines * array->batch_stride + line % lines * array->line_stride;
    size_t begin = array->offset + bytes_of(array, first);
    return (Range){begin, begin + bytes_of(array, line_length(array))};
}

void array_gap(const Array *array, int64_t line, Range parts[2])
{
    size_t begin = line ? array_line(array, line - 1).end : 0;
    size_t end = line < array_line_count(array) ? array_line(array, line).begin : array->bytes;
    parts[0] = (Range){begin, MIN(begin + GUARD_BYTES, end)};
    parts[1] = (Range){end - MIN(end - parts[0].end, GUARD_BYTES), end};
}

bool array_next_run(const Array *array, int64_t *line, Range *run)
{
    int64_t count = array_line_count(array);
    if (*line >= count)
        return false;
    Range parts[2];
    array_gap(array, *line, parts);
    run->begin = *line ? parts[1].begin : 0;
    do
        array_gap(array, ++*line, parts);
    while (*line < count && parts[0].end == parts[1].begin);
    run->end = *line < count ? parts[0].end : array->bytes;
    return true;
}

bool array_allocate(Array *array, Placement placement)
{
    int64_t unit = MAX(placement.alignment * 8 / type_bits(array->type), 1);
    int64_t lines = lines_per_batch(array);
    size_t guard = placement.guarded ? GUARD_BYTES : 0;
    array->line_stride = ROUND_UP(line_length(array), unit) + placement.line_padding * unit;
    if (placement.line_stride)
        array->line_stride = placement.line_stride;
    if ((double)array->batches * (double)lines * (double)array->line_stride > 0x1p46)
        return false;
    if (array->batches > 1)
        array->batch_stride = lines * array->line_stride + placement.batch_padding * unit;
    if (!array_line_count(array))
        return true;

    array->offset = guard + bytes_of(array, placement.offset * unit);
    array->bytes = array_line(array, array_line_count(array) - 1).end + guard;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *memory = mmap(NULL, array->bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    madvise(memory, array->bytes, MADV_HUGEPAGE);
    array->memory = memory;
    return true;
}

void array_free(Array *array)
{
    if (array->memory)
        munmap(array->memory, array->bytes);
    array->memory = NULL;
}

/* In elements from the first. */
static int64_t position(const Array *array, int64_t batch, int64_t row, int64_t column)
{
    int64_t start = batch * array->batch_stride;
    if (array->tiled) {
        int64_t tiles_across = CEIL_DIV(array->columns, TILE_COLUMNS);
        int64_t tile = row / TILE_ROWS * tiles_across + column / TILE_COLUMNS;
        return start + tile * 512 + row % 32 * 16 + row % TILE_ROWS / 32 * 4 + column % 4;
    }
    if (array->transposed)
        return start + column * array->line_stride + row;
    if (array->shuffled)
        column = column / 32 * 32 + column % 8 / 2 * 8 + column % 32 / 8 + column % 2 * 4;
    return start + row * array->line_stride + column;
}

uint32_t array_code(const Array *array, int64_t batch, int64_t row, int64_t column)
{
    const void *data = array->memory + array->offset;
    int64_t at = position(array, batch, row, column);
    switch (type_bits(array->type)) {
    case 4:
        return ((const uint8_t *)data)[at / 2] >> at % 2 * 4 & 0xF;
    case 8:
        return ((const uint8_t *)data)[at];
    case 16:
        return ((const uint16_t *)data)[at];
    default:
        return ((const uint32_t *)data)[at];
    }
}

double array_get(const Array *array, int64_t batch, int64_t row, int64_t column)
{
    const void *data = array->memory + array->offset;
    if (array->type == TYPE_I64)
        return (double)((const int64_t *)data)[position(array, batch, row, column)];
    uint32_t code = array_code(array, batch, row, column);
    return array->type == TYPE_I32 || type_is_integer_code(array->type)
               ? (int32_t)code
               : number_decode(array->type, code);
}

static uint64_t encode(DataType type, double value)
{
    if (type_is_integer_code(type) || type == TYPE_BF12)
        return (uint64_t)fmin(fmax(round(value), 0), (1 << type_bits(type)) - 1);
    bool index = type == TYPE_I32 || type == TYPE_I64;
    return index ? (uint64_t)(int64_t)value : number_encode(type, value);
}

void array_set(Array *array, int64_t batch, int64_t row, int64_t column, double value)
{
    int bits = type_bits(array->type);
    int64_t bit = position(array, batch, row, column) * bits;
    uint8_t *at = array->memory + array->offset + bit / 8;
    uint64_t code = encode(array->type, value);
    if (bits == 4)
        *at = (uint8_t)((*at & 0xF0 >> bit % 8) | code << bit % 8);
    else
        memcpy(at, &code, (size_t)bits / 8);
}

typedef struct {
    void (*visit)(void *context, int64_t first, int64_t end);
    void *context;
    int64_t count, per_task;
} LineTasks;

static void visit_lines(void *context, int64_t task)
{
    const LineTasks *tasks = context;
    int64_t first = task * tasks->per_task;
    tasks->visit(tasks->context, first, MIN(first + tasks->per_task, tasks->count));
}

void array_for_lines(const Array *array, void (*visit)(void *context, int64_t first, int64_t end),
                     void *context)
{
    int64_t per_task = 1 + BYTES_PER_TASK / (1 + (int64_t)bytes_of(array, line_length(array)));
    LineTasks tasks = {visit, context, array_line_count(array), per_task};
    parallel_for(CEIL_DIV(tasks.count, per_task), visit_lines, &tasks);
}

typedef struct {
    Array *array;
    uint64_t seed;
    uint64_t codes[PALETTE_SIZE]; /* of whole bytes: two elements each, if they have 4 bits */
} Filler;

static void poison_gap(Array *array, int64_t line)
{
    Range parts[2];
    array_gap(array, line, parts);
    for (int i = 0; i < 2; i++)
        memset(array->memory + parts[i].begin, POISON, parts[i].end - parts[i].begin);
}

/* Inlined for each size, so that the copy is one store. */
static inline void fill_line(const Filler *filler, int64_t line, size_t size)
{
    Random random = random_stream(filler->seed, (uint64_t)line);
    Range range = array_line(filler->array, line);
    uint8_t *at = filler->array->memory + range.begin;
    uint64_t picks = 0;
    for (size_t i = 0; i < (range.end - range.begin) / size; i++) {
        picks = i % 8 ? picks >> 8 : random_bits(&random);
        memcpy(at + i * size, &filler->codes[picks % PALETTE_SIZE], size);
    }
}

static void fill_lines(void *context, int64_t first, int64_t end)
{
    const Filler *filler = context;
    size_t size = bytes_of(filler->array, 1);
    for (int64_t line = first; line < end; line++) {
        poison_gap(filler->array, line);
        if (size == 1)
            fill_line(filler, line, 1);
        else if (size == 2)
            fill_line(filler, line, 2);
        else
            fill_line(filler, line, size);
    }
}

static void poison_tile_padding(Array *array)
{
    uint8_t *data = array->memory + array->offset;
    for (int64_t batch = 0; batch < array->batches; batch++)
        for (int64_t row = 0; row < ROUND_UP(array->rows, TILE_ROWS); row++)
            for (int64_t column = row < array->rows ? array->columns : 0;
                 column < ROUND_UP(array->columns, TILE_COLUMNS); column++)
                data[position(array, batch, row, column)] = POISON;
}

void array_fill(Array *array, const double palette[PALETTE_SIZE], uint64_t seed)
{
    if (!array->memory)
        return;
    Filler filler = {.array = array, .seed = seed};
    for (int i = 0; i < PALETTE_SIZE; i++) {
        filler.codes[i] = encode(array->type, palette[i]);
        if (type_bits(array->type) == 4) /* an odd multiplier permutes the palette */
            filler.codes[i] |= encode(array->type, palette[(i * 77 + 130) % PALETTE_SIZE]) << 4;
    }
    array_for_lines(array, fill_lines, &filler);
    poison_gap(array, array_line_count(array));
    if (array->tiled)
        poison_tile_padding(array);
}
