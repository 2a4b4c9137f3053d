/* A tensor's image in host memory, byte for byte as the device holds it. */
#pragma once

#include "src/check/number.h"
#include "src/plan/spec/contract.h"

/* Bytes that belong to no element hold POISON, which is a NaN in every format that has one. */
enum { POISON = 0xFF, GUARD_BYTES = 1 << 14 };

/*
 * Elements are named [batch][row][column] whatever their order in memory. A line is a run of
 * adjacent elements: a row, or a column if `transposed`, or a whole batch if `tiled`.
 */
typedef struct {
    DataType type;
    int64_t batches, rows, columns;
    bool transposed;
    bool tiled;       /* in tiles of 128 rows by 4 columns, as block scales are */
    bool shuffled;    /* in each 32 columns, place 8t + j + 4h has column 8j + 2t + h */
    bool one_per_row; /* all other elements are 0 */

    Tensor tensor;
    int64_t line_stride, batch_stride; /* in elements; with one batch, every index finds it */
    size_t offset;                     /* of the first element */
    size_t bytes;
    uint8_t *memory; /* NULL if the tensor is absent or empty */
} Array;

/* Offsets into Array.memory. */
typedef struct {
    size_t begin, end;
} Range;

typedef struct {
    int alignment;       /* in bytes, of the first element and of both strides */
    int offset;          /* of the first element, in alignments */
    int line_padding;    /* in alignments */
    int batch_padding;   /* likewise */
    int64_t line_stride; /* if not 0, overrides the padding */
    bool guarded;        /* has GUARD_BYTES at each end */
} Placement;

/* Gives memory, not yet filled, to an array whose type and shape are set. False if it ran out. */
bool array_allocate(Array *array, Placement placement);
void array_free(Array *array);

/* Fills the elements with random picks from the palette, and poisons the rest. */
enum { PALETTE_SIZE = 256 };
void array_fill(Array *array, const double palette[PALETTE_SIZE], uint64_t seed);

/* Indices such as TYPE_I32 are read and written as doubles too. */
double array_get(const Array *array, int64_t batch, int64_t row, int64_t column);
void array_set(Array *array, int64_t batch, int64_t row, int64_t column, double value);

/* The bits of an element of up to 32 bits. */
uint32_t array_code(const Array *array, int64_t batch, int64_t row, int64_t column);

/* Lines are numbered through all batches, in order of address. */
int64_t array_line_count(const Array *array);
Range array_line(const Array *array, int64_t line);

/*
 * The poisoned bytes just before a line, or after the last one if `line` is their count. The middle
 * of a huge gap is left alone, so that it costs no memory; that leaves two parts.
 */
void array_gap(const Array *array, int64_t line, Range parts[2]);

/* Runs of lines and poison. Start `line` at 0, and call it until it returns false. */
bool array_next_run(const Array *array, int64_t *line, Range *run);

/* Calls visit(context, first, end) for runs of lines that cover the array, on several threads. */
void array_for_lines(const Array *array, void (*visit)(void *context, int64_t first, int64_t end),
                     void *context);
