/* The reference matrix product, a block at a time, with the error that tensor cores may add. */
#pragma once

#include "src/check/kind.h"

/* How many rows and columns of an operand share one scale. */
typedef struct {
    int64_t rows, columns;
} ScaleBlock;

ScaleBlock product_scale_block(const Config *config, bool is_weights);
DataType product_scale_type(const Config *config);

/* One [rows][K] matrix, each element being its code times its scale times the factor. */
typedef struct {
    const Array *codes, *scales; /* `scales` may be NULL */
    int64_t batch;
    ScaleBlock block;
    double factor;
    const Array *errors; /* if not NULL, how far each element of A may be from the kernel's */
    const Array *zero_points, *row_factors; /* or NULL */
    const Array *widened_as;                /* if not NULL, scaled codes are rounded to its type */
} ScaledMatrix;

ScaledMatrix product_operand(const Trial *trial, OperandTensors tensors, int64_t batch);

enum { BLOCK = 64 };

/* Some rows of an operand. */
typedef struct {
    int64_t index[BLOCK];
    int count;
} Rows;

/* Sets sums[i][j] to the product of a's row i and b's row j, over the columns [begin, end). */
void product_slice(const Trial *trial, const ScaledMatrix *a, const Rows *a_rows,
                   const ScaledMatrix *b, const Rows *b_rows, int64_t begin, int64_t end,
                   Estimate sums[BLOCK][BLOCK]);

/* activation(alpha * a * b + bias), with the config's activation or with none. */
typedef struct {
    ScaledMatrix a, b;
    const Array *bias; /* without memory if there is none */
    bool activates;
} Linear;

void product_linear(const Trial *trial, const Linear *linear, const Rows *rows, const Rows *columns,
                    Estimate out[BLOCK][BLOCK]);
