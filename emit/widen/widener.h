/*
 * Narrow weights, from the pipeline to a warp's A operand of 16 rows. All three families take it in
 * one order: lane l has, of rows l/4 and l/4 + 8, the k from 2·(l % 4) and from 8 further on.
 */
#pragma once

#include "emit/widen/exceptions.h"
#include "emit/widen/groups.h"

enum { K_BLOCK = 16, OPERAND_REGISTERS = 4 }; /* of one MMA */

typedef struct {
    const Kernel *k;
    Val place; /* of the lane's first codes, within a slot */
    Val codes; /* of the chunk in hand */
    GroupReader groups;
    ExceptionCursor exceptions;
} Widener;

/* `first_row` is within the tile. */
Widener widener_open(Emit *e, const Kernel *k, Val first_row);
void widener_begin_tile(Emit *e, const Widener *w, const Tile *tile);

/* The chunk at this depth of the K tile in the pipeline's `slot`; the first brings the scales. */
void read_chunk(Emit *e, const Widener *w, Val slot, Val k_tile, int depth);

/* Sets `operand` to the k-blocks from this depth on, which are in the chunk in hand. */
void widen(Emit *e, const Widener *w, int depth, Val operand);

/* Before the stage goes back: TMA's next writes must not overtake the lanes' reads. */
void finish_reading(Emit *e);
