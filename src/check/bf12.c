#include "src/check/bf12.h"

#include <math.h>

#include "src/base/math.h"
#include "src/check/parallel.h"
#include "src/plan/spec/bf12.h"

enum { SIGN = 0x8000, MANTISSA = 7, OF_ONE = 127, LARGEST_CODE = 15, CODE_BITS = 0x87FF };

static uint8_t *row_of(const Array *array, int64_t row)
{
    return array->memory + array_line(array, row).begin;
}

/* The 16 bits of piece `nth` that lie at this column's place. */
static uint16_t *half_word(uint8_t *row, int64_t column, int nth)
{
    return (uint16_t *)(void *)(row + column / BF12_RUN * BF12_RUN_BYTES) + 8 * nth + column % 8;
}

static unsigned get_code(uint8_t *row, int64_t column)
{
    int nth = (int)(column % BF12_RUN / 8);
    if (nth < 3)
        return *half_word(row, column, nth) & CODE_BITS;
    unsigned code = 0;
    for (int i = 0; i < 3; i++)
        code |= (*half_word(row, column, i) >> 11 & 0xFU) << 4 * i;
    return (code & 0x7FF) | (code & 0x800) << 4;
}

/* Its bits must be 0 so far. */
static void put_code(uint8_t *row, int64_t column, unsigned code)
{
    int nth = (int)(column % BF12_RUN / 8);
    unsigned twelve = (code & 0x7FF) | (code & SIGN) >> 4;
    for (int i = 0; i < 3; i++)
        *half_word(row, column, i) |= nth == 3   ? (twelve >> 4 * i & 0xF) << 11
                                      : nth == i ? code
                                                 : 0;
}

static unsigned rescaled(unsigned bits, int exponent)
{
    return number_encode(TYPE_BF16, ldexp(number_decode(TYPE_BF16, bits), exponent));
}

static unsigned decoded(uint8_t *row, int64_t column, const int32_t *head)
{
    return rescaled(get_code(row, column), (head[HEAD_COUNT] & 0xFF) - OF_ONE);
}

static int32_t *head_of(const Trial *trial, Bf12Tensors tensors, int64_t row)
{
    return (int32_t *)(void *)row_of(&trial->arrays[tensors.heads], row);
}

static int32_t *entry_of(const Trial *trial, Bf12Tensors tensors, int64_t nth)
{
    return (int32_t *)(void *)row_of(&trial->arrays[tensors.exceptions], 0) + nth * EXCEPTION_WORDS;
}

typedef struct {
    Trial *trial;
    Bf12Tensors tensors;
} Packing;

/* A quick case, as in a benchmark, has about as many exceptions as a trained model. */
static int one_spoiled_in(const Trial *trial, Random *random)
{
    static const int rates[] = {12, 100, 1000, 10000};
    return rates[trial->spec.quick ? COUNT_OF(rates) - 1
                                   : random_int(random, 0, COUNT_OF(rates) - 1)];
}

static void encode_row(void *context, int64_t row)
{
    const Packing *p = context;
    const Array *values = &p->trial->unpacked[p->tensors.codes];
    const uint16_t *bits = (const void *)row_of(values, row);
    uint8_t *codes = row_of(&p->trial->arrays[p->tensors.codes], row);
    int32_t *head = head_of(p->trial, p->tensors, row);
    Random random = random_stream(p->trial->spec.seed + p->tensors.heads, (uint64_t)row);
    int largest = LARGEST_CODE, rate = one_spoiled_in(p->trial, &random);
    for (int64_t column = 0; column < values->columns; column++)
        largest = MAX(largest, bits[column] >> MANTISSA & 0xFF);
    int shift = MIN(largest - LARGEST_CODE, OF_ONE - 1);
    head[HEAD_COUNT] = OF_ONE + shift;
    for (int64_t column = 0; column < values->columns; column++) {
        unsigned code = random_one_in(&random, rate) ? (unsigned)random_bits(&random)
                                                     : rescaled(bits[column], -shift);
        put_code(codes, column, code & CODE_BITS);
        head[HEAD_COUNT] += (decoded(codes, column, head) != bits[column]) << HEAD_COUNT_SHIFT;
    }
}

static void list_exceptions(void *context, int64_t row)
{
    const Packing *p = context;
    const Array *values = &p->trial->unpacked[p->tensors.codes];
    const uint16_t *bits = (const void *)row_of(values, row);
    uint8_t *codes = row_of(&p->trial->arrays[p->tensors.codes], row);
    const int32_t *head = head_of(p->trial, p->tensors, row);
    for (int column = 0, found = 0; found < head[HEAD_COUNT] >> HEAD_COUNT_SHIFT; column++) {
        unsigned flips = decoded(codes, column, head) ^ bits[column];
        if (!flips)
            continue;
        int32_t *entry = entry_of(p->trial, p->tensors, head[HEAD_FIRST] + found++);
        entry[EXCEPTION_COLUMN] = column;
        entry[EXCEPTION_FLIPS] = (int32_t)flips;
    }
}

/* Whatever the case would choose, these need their alignment. */
static void shape_tables(Trial *trial, Bf12Tensors tensors, const Array *values, Array shapes[2])
{
    TensorSpec *demands = trial->demands;
    demands[tensors.codes].alignment = MAX(demands[tensors.codes].alignment, 4);
    demands[tensors.heads].alignment = demands[tensors.exceptions].alignment = BF12_TABLE_ALIGNMENT;
    shapes[0] = (Array){TYPE_BF12, values->batches, values->rows,
                        .columns = stored_length(TYPE_BF12, values->columns)};
    shapes[1] = (Array){TYPE_I32, values->batches, values->rows, .columns = HEAD_WORDS};
}

static Array list_shape(int64_t entries)
{
    return (Array){TYPE_I32, 1, 1, .columns = entries * EXCEPTION_WORDS};
}

void bf12_pack_input(Trial *trial, Bf12Tensors tensors)
{
    const Array *values = &trial->unpacked[tensors.codes];
    Array shapes[2];
    trial->unpacked[tensors.codes] = trial->arrays[tensors.codes];
    shape_tables(trial, tensors, values, shapes);
    inputs_add_zeros(trial, tensors.codes, shapes[0]);
    inputs_add_zeros(trial, tensors.heads, shapes[1]);
    int64_t rows = trial->out_of_memory ? 0 : array_line_count(values), entries = 1;
    Packing packing = {trial, tensors};
    parallel_for(rows, encode_row, &packing);
    for (int64_t row = 0; row < rows; row++) {
        int32_t *head = head_of(trial, tensors, row);
        head[HEAD_FIRST] = (int32_t)entries;
        entries += head[HEAD_COUNT] >> HEAD_COUNT_SHIFT;
    }
    if (inputs_add_zeros(trial, tensors.exceptions, list_shape(entries)))
        parallel_for(rows, list_exceptions, &packing);
}

void bf12_add_outputs(Trial *trial, Bf12Tensors tensors, const Array *values, int64_t room)
{
    Array shapes[2];
    shape_tables(trial, tensors, values, shapes);
    inputs_add_output(trial, tensors.codes, shapes[0]);
    inputs_add_output(trial, tensors.heads, shapes[1]);
    inputs_add_output(trial, tensors.exceptions, list_shape(room));
}

bool bf12_read_row(const Trial *trial, Bf12Tensors tensors, int64_t row, int64_t count,
                   uint16_t *bits)
{
    const int32_t *head = head_of(trial, tensors, row);
    int64_t first = head[HEAD_FIRST], end = first + (head[HEAD_COUNT] >> HEAD_COUNT_SHIFT),
            last = -1;
    for (int64_t column = 0; column < count; column++)
        bits[column] = (uint16_t)decoded(row_of(&trial->arrays[tensors.codes], row), column, head);
    if (first < 0 || end < first ||
        end * EXCEPTION_WORDS > trial->arrays[tensors.exceptions].columns)
        return false;
    for (int64_t nth = first; nth < end; nth++) {
        const int32_t *entry = entry_of(trial, tensors, nth);
        if (entry[EXCEPTION_COLUMN] <= last || entry[EXCEPTION_COLUMN] >= count)
            return false;
        last = entry[EXCEPTION_COLUMN];
        bits[last] ^= (uint16_t)entry[EXCEPTION_FLIPS];
    }
    return true;
}
