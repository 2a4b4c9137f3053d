#include "src/sim/isa/reduction.h"

#include "src/sim/isa/alu.h"

Reduction reduction_decode(Decoder *decoder, Reduction last)
{
    Reduction reduction =
        decode_required_choice(decoder, "add|min|max|and|or|xor|inc|dec|exch|cas");
    if (reduction > last)
        decode_fail(decoder, "it does not have this operation");
    return reduction;
}

static uint64_t apply_real(Reduction reduction, Type type, uint64_t old, uint64_t b)
{
    static const Arithmetic operations[] = {ARITHMETIC_ADD, ARITHMETIC_MIN, ARITHMETIC_MAX};
    Alu alu = {.type = type,
               .source = type,
               .operation = (int)operations[reduction],
               .flush = type == TYPE_F32 && reduction == REDUCE_ADD};
    return real_compute(&alu, old, b, 0, 0);
}

uint64_t reduction_apply(Reduction reduction, Type type, uint64_t old, uint64_t b)
{
    if (type_is_float(type) && reduction <= REDUCE_MAX)
        return apply_real(reduction, type, old, b);
    old = type_extend(type, old);
    b = type_extend(type, b);
    bool less = type_is_signed(type) ? (int64_t)old < (int64_t)b : old < b;
    switch (reduction) {
    case REDUCE_ADD:
        return old + b;
    case REDUCE_MIN:
        return less ? old : b;
    case REDUCE_MAX:
        return less ? b : old;
    case REDUCE_AND:
        return old & b;
    case REDUCE_OR:
        return old | b;
    case REDUCE_XOR:
        return old ^ b;
    case REDUCE_INC:
        return old >= b ? 0 : old + 1;
    case REDUCE_DEC:
        return old == 0 || old > b ? b : old - 1;
    default:
        return b;
    }
}

void reduction_merge(Reduction reduction, Type type, uint8_t *into, const uint8_t *from,
                     size_t bytes)
{
    if (reduction == REDUCE_EXCHANGE) {
        memmove(into, from, bytes);
        return;
    }
    size_t size = type_info[type].bits / 8;
    for (size_t at = 0; at < bytes; at += size)
        store_bytes(into + at, size,
                    reduction_apply(reduction, type, load_bytes(into + at, size),
                                    load_bytes(from + at, size)));
}
