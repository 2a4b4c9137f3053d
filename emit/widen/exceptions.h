/*
 * The heads and exceptions of 16 rows of bf12. Two lanes of a quad follow each of its two rows, and
 * hold one of its next two exceptions each, so that most rows need no load along K.
 */
#pragma once

#include "emit/cta/pipeline.h"

typedef struct {
    const Kernel *k;
    Val next, end; /* places in the list */
    Val held;      /* the exception at `next`, or one at a column past all */
    Val k_tile;    /* in hand */
} ExceptionCursor;

ExceptionCursor exception_cursor_open(Emit *e, const Kernel *k);

/* `row` is the lane's first, within the tile. It sets `scales` to its two rows', a half each. */
void read_heads(Emit *e, const ExceptionCursor *c, const Tile *tile, Val row, Val scales);

/* Mends the widened k-blocks from this depth of the K tile on, and skips any exceptions before. */
void apply_exceptions(Emit *e, const ExceptionCursor *c, int depth, Val operand);
