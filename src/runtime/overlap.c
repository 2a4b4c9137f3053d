#include "src/runtime/overlap.h"

typedef struct {
    int64_t length, stride;
} Extent;

enum { SIDES = 3 };

static void list_sides(const TensorView *view, Extent sides[SIDES])
{
    sides[0] = (Extent){view->columns, view->column_stride};
    sides[1] = (Extent){view->rows, view->row_stride};
    sides[2] = (Extent){view->batches, view->batch_stride};
}

/* No element repeats if each stride clears all the sides whose strides are no longer. */
bool view_overlaps_itself(const TensorView *view)
{
    Extent sides[SIDES];
    list_sides(view, sides);
    for (int i = 0; i < SIDES; i++) {
        int64_t last = 0;
        for (int j = 0; j < SIDES; j++)
            if (j != i && sides[j].stride <= sides[i].stride)
                last += (sides[j].length - 1) * sides[j].stride;
        if (sides[i].length > 1 && sides[i].stride <= last)
            return true;
    }
    return false;
}

/* The bits that a view covers once memory is wound up in lines of `pitch` bits. */
static int64_t width_in(const TensorView *view, int64_t pitch)
{
    Extent sides[SIDES];
    list_sides(view, sides);
    int64_t width = view->bits;
    for (int i = 0; i < SIDES; i++)
        if (sides[i].length > 1)
            width += (sides[i].length - 1) * (sides[i].stride * view->bits % pitch);
    return width;
}

/* Two column ranges of one matrix interleave without touching. `y` starts `gap` bits after `x`. */
static bool side_by_side(const TensorView *x, const TensorView *y, int64_t gap, int64_t pitch)
{
    if (pitch <= 0)
        return false;
    int64_t start = (gap % pitch + pitch) % pitch;
    return width_in(x, pitch) <= start && start + width_in(y, pitch) <= pitch;
}

bool views_overlap(const TensorView *x, const TensorView *y)
{
    __int128 gap = ((__int128)y->address - x->address) * 8;
    if (gap >= view_extent_bits(x) || -gap >= view_extent_bits(y))
        return false;
    return !side_by_side(x, y, (int64_t)gap, x->row_stride * x->bits) &&
           !side_by_side(x, y, (int64_t)gap, x->batch_stride * x->bits);
}
