/* The operations of atom, red, redux and the reducing copies. */
#pragma once

#include "src/sim/isa/families.h"

typedef enum {
    REDUCE_ADD,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_AND,
    REDUCE_OR,
    REDUCE_XOR,
    REDUCE_INC,
    REDUCE_DEC,
    REDUCE_EXCHANGE,
    REDUCE_SWAP_IF_EQUAL, /* has a third operand, so atom applies it itself */
} Reduction;

/* Takes the operation's modifier, which may be any up to `last`. */
Reduction reduction_decode(Decoder *decoder, Reduction last);

uint64_t reduction_apply(Reduction reduction, Type type, uint64_t old, uint64_t b);

/* Reduces each element of `from` into the same one of `into`. */
void reduction_merge(Reduction reduction, Type type, uint8_t *into, const uint8_t *from,
                     size_t bytes);
