/* The reference for what happens to a row between products: RMSNorm, and quantization. */
#pragma once

#include "src/check/product.h"

/* TENSOR_A as [M][K] in a 16-bit type, and the norm's weight and eps if the config has a norm. */
void rows_add_input(Trial *trial, double rms);

/* One row of TENSOR_A, after the norm if there is one. */
void rows_read(const Trial *trial, int64_t row, Estimate *values);

/* The scale that the config's `scaling` gives these values, rounded to its own format. */
Estimate rows_scale(const Trial *trial, DataType code_type, const Estimate *values, int64_t count);

/* Replaces each value of a row by its code times its scale. */
void rows_quantize(const Trial *trial, DataType code_type, Estimate *values, int64_t count);

/* A token needs whole [N][K] matrices, so many for each pick. Large cases compare only some. */
int64_t rows_sample_step(const Trial *trial, int matrices);

/* Up to a block of consecutive rows. */
Rows rows_from(int64_t first, int64_t end);

/* A sum of terms in the output's type: in fp32 and rounded once, or with atomics in any order. */
typedef struct {
    Estimate total;
    double magnitudes;
    int terms;
} Tally;

void tally_add(Tally *tally, Estimate term);
Estimate tally_result(const Tally *tally, const Config *config);
