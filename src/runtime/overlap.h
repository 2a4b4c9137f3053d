/* Whether tensors share memory. "No" is always right; an odd layout may get a needless "yes". */
#pragma once

#include "src/runtime/problem.h"

/* From the first element to the end of the last, for sizes and strides within their limits. */
static inline __int128 view_extent_bits(const TensorView *view)
{
    __int128 elements = (__int128)(view->batches - 1) * view->batch_stride +
                        (__int128)(view->rows - 1) * view->row_stride +
                        (__int128)(view->columns - 1) * view->column_stride + 1;
    return elements * view->bits;
}

bool view_overlaps_itself(const TensorView *view);
bool views_overlap(const TensorView *x, const TensorView *y);
