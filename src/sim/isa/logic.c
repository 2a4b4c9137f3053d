/* Logic, shifts and bit fields. */
#include "src/sim/isa/alu.h"

static unsigned width(const Alu *alu)
{
    return type_info[alu->type].bits;
}

static unsigned at_most(uint64_t count, unsigned limit)
{
    return (uint32_t)count < limit ? (uint32_t)count : limit;
}

ALU_FUNCTION(bitwise_and)
{
    return a & b;
}

ALU_FUNCTION(bitwise_or)
{
    return a | b;
}

ALU_FUNCTION(bitwise_xor)
{
    return a ^ b;
}

ALU_FUNCTION(bitwise_not)
{
    return ~a;
}

ALU_FUNCTION(logical_not)
{
    return low_bits(a, width(alu)) == 0;
}

ALU_FUNCTION(look_up)
{
    uint64_t result = 0;
    for (int row = 0; row < 8; row++)
        if (d >> row & 1)
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

ALU_FUNCTION(shift_left)
{
    return (uint32_t)b < 64 ? a << (uint32_t)b : 0;
}

ALU_FUNCTION(shift_right)
{
    uint64_t value = type_extend(alu->type, a);
    if (type_is_signed(alu->type))
        return (uint64_t)((int64_t)value >> at_most(b, 63));
    return (uint32_t)b < 64 ? value >> (uint32_t)b : 0;
}

/* A count of bits under .clamp, which sets `saturate`, or .wrap. */
static unsigned limited(const Alu *alu, uint64_t count)
{
    return alu->saturate ? at_most(count, 32) : count % 32;
}

ALU_FUNCTION(funnel_left)
{
    return (b << 32 | (uint32_t)a) >> (32 - limited(alu, c));
}

ALU_FUNCTION(funnel_right)
{
    return (b << 32 | (uint32_t)a) >> limited(alu, c);
}

ALU_FUNCTION(make_mask)
{
    return low_bits(UINT64_MAX, limited(alu, b)) << limited(alu, a);
}

ALU_FUNCTION(extend)
{
    unsigned bits = limited(alu, b);
    return bits && type_is_signed(alu->type) ? (uint64_t)sign_extend(a, bits) : low_bits(a, bits);
}

ALU_FUNCTION(extract_field)
{
    unsigned length = at_most(c & 0xff, 64);
    uint64_t field = shift_right(alu, a, b & 0xff, 0, 0);
    return length && type_is_signed(alu->type) ? (uint64_t)sign_extend(field, length)
                                               : low_bits(field, length);
}

ALU_FUNCTION(insert_field)
{
    uint64_t mask = shift_left(alu, low_bits(UINT64_MAX, d & 0xff), c & 0xff, 0, 0);
    return (b & ~mask) | (shift_left(alu, a, c & 0xff, 0, 0) & mask);
}

ALU_FUNCTION(count_ones)
{
    return (uint64_t)__builtin_popcountll(low_bits(a, width(alu)));
}

static unsigned significant_bits(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

ALU_FUNCTION(count_leading_zeros)
{
    return width(alu) - significant_bits(low_bits(a, width(alu)));
}

ALU_FUNCTION(find_top_bit)
{
    uint64_t value = type_extend(alu->type, a);
    return significant_bits(type_is_signed(alu->type) && value >> 63 ? ~value : value) - 1;
}

ALU_FUNCTION(find_shift)
{
    uint64_t top = find_top_bit(alu, a, 0, 0, 0);
    return top == UINT32_MAX ? top : width(alu) - 1 - top;
}

ALU_FUNCTION(reverse)
{
    uint64_t result = 0;
    for (unsigned bit = 0; bit < width(alu); bit++)
        result = result << 1 | (a >> bit & 1);
    return result;
}

ALU_FUNCTION(permute)
{
    uint64_t bytes = b << 32 | (uint32_t)a;
    uint64_t result = 0;
    for (int i = 0; i < 4; i++, c >>= 4) {
        uint64_t byte = bytes >> 8 * (c & 7) & 0xff;
        result |= (c & 8 ? 0xff * (byte >> 7) : byte) << 8 * i;
    }
    return result;
}

#define LONG_BITS (ONLY(B32) | ONLY(B64))
#define LONG_INTEGERS (INTEGER_TYPES & ~(ONLY(U16) | ONLY(S16)))

typedef struct {
    AluFunction *function;
    TypeSet types;
    const char *operands;
    bool has_limit; /* .wrap or .clamp */
} Logic;

/* Each line is an opcode, its function, its types, its operands and whether it has a limit. */
#define LOGIC(X)                                                   \
    X("and", bitwise_and, BIT_TYPES | ONLY(PRED), "dss", false)    \
    X("or", bitwise_or, BIT_TYPES | ONLY(PRED), "dss", false)      \
    X("xor", bitwise_xor, BIT_TYPES | ONLY(PRED), "dss", false)    \
    X("not", bitwise_not, BIT_TYPES | ONLY(PRED), "ds", false)     \
    X("cnot", logical_not, BIT_TYPES, "ds", false)                 \
    X("lop3", look_up, ONLY(B32), "dsssi", false)                  \
    X("shl", shift_left, BIT_TYPES, "dss", false)                  \
    X("shr", shift_right, BIT_TYPES | INTEGER_TYPES, "dss", false) \
    X("shf.l", funnel_left, ONLY(B32), "dsss", true)               \
    X("shf.r", funnel_right, ONLY(B32), "dsss", true)              \
    X("bmsk", make_mask, ONLY(B32), "dss", true)                   \
    X("szext", extend, ONLY(U32) | ONLY(S32), "dss", true)         \
    X("bfe", extract_field, LONG_INTEGERS, "dsss", false)          \
    X("bfi", insert_field, LONG_BITS, "dssss", false)              \
    X("popc", count_ones, LONG_BITS, "ds", false)                  \
    X("clz", count_leading_zeros, LONG_BITS, "ds", false)          \
    X("bfind", find_top_bit, LONG_INTEGERS, "ds", false)           \
    X("bfind.shiftamt", find_shift, LONG_INTEGERS, "ds", false)    \
    X("brev", reverse, LONG_BITS, "ds", false)                     \
    X("prmt", permute, ONLY(B32), "dsss", false)

#define AS_INDEX(name, function, ...) LOGIC_##function,
#define AS_LOGIC(name, ...) {__VA_ARGS__},
#define AS_OPCODE(name, function, ...) {name, decode_logic, 0, LOGIC_##function},

enum { LOGIC(AS_INDEX) };

static void decode_logic(Decoder *decoder)
{
    static const Logic table[] = {LOGIC(AS_LOGIC)};
    const Logic *logic = &table[decoder->variant];
    Alu *alu = alu_decode(decoder, logic->types, logic->operands, logic->function);
    alu->saturate = logic->has_limit && decode_required_choice(decoder, "wrap|clamp");
}

const Opcode logic_opcodes[] = {LOGIC(AS_OPCODE){0}};
