/* bf12 on the host. Nothing here is shared with the kernels that pack and unpack it. */
#pragma once

#include "src/check/kind.h"

typedef struct {
    Tensor codes, heads, exceptions;
} Bf12Tensors;

/*
 * Packs the bf16 array at `tensors.codes`, which moves to the trial's `unpacked`. Some codes are
 * spoiled on purpose, so that an exception that is not applied shows in any sum.
 */
void bf12_pack_input(Trial *trial, Bf12Tensors tensors);

/* Adds outputs for the rows of `values`, with room for so many entries of the list. */
void bf12_add_outputs(Trial *trial, Bf12Tensors tensors, const Array *values, int64_t room);

/* The bits of one row's `count` values. False if its head points outside the list or the row. */
bool bf12_read_row(const Trial *trial, Bf12Tensors tensors, int64_t row, int64_t count,
                   uint16_t *bits);
