/* Which elements of an output are compared: all, or an even sample when that would take long. */
#pragma once

#include "src/check/product.h"

/* One side of the output, cut into stretches from each of which BLOCK indices are picked. */
typedef struct {
    int64_t step; /* one index is picked from each run of this many */
    int64_t stretches;
} SampleSide;

typedef struct {
    SampleSide rows, columns;
} Sample;

/*
 * For an output whose elements take `products` multiplications each. Unless the case is `quick`,
 * steps stop at 8, so that every tile of every kernel has elements in the sample.
 */
Sample sample_plan(const Case *spec, int64_t batches, int64_t rows, int64_t columns,
                   int64_t products);

/* Picks the indices of one stretch of [first, end). The last index is always among them. */
Rows sample_pick(SampleSide side, int64_t stretch, int64_t first, int64_t end, Random *random);
