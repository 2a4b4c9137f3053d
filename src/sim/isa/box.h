/* The box of a tensor that a TMA copy names, and its image in shared memory. */
#pragma once

#include "src/sim/core/memory.h"
#include "src/sim/isa/reduction.h"

typedef struct {
    TensorMap map;
    int32_t corner[5];
    uint32_t row_bytes, bytes; /* in shared memory */
} Box;

/* Reads and checks the map and coordinates that are operand `index`. */
Box box_from_operand(const Step *step, int index, uint32_t lane, bool stores);

/* `image` holds box->bytes bytes and lies at shared offset `offset`, which sets the swizzle. */
void box_load(const Box *box, Access *read, uint8_t *image, uint32_t offset);

/* With REDUCE_EXCHANGE it is a plain store. */
void box_store(const Box *box, Access *write, const uint8_t *image, uint32_t offset,
               Reduction reduction);
