/* PTX's types, and conversion between their bits and real numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef enum {
    TYPE_NONE,
    TYPE_PRED,
    TYPE_B8,
    TYPE_B16,
    TYPE_B32,
    TYPE_B64,
    TYPE_B128,
    TYPE_U8,
    TYPE_U16,
    TYPE_U32,
    TYPE_U64,
    TYPE_S8,
    TYPE_S16,
    TYPE_S32,
    TYPE_S64,
    TYPE_F16,
    TYPE_BF16,
    TYPE_TF32,
    TYPE_F32,
    TYPE_F64,
    TYPE_E4M3,
    TYPE_E5M2,
    TYPE_E2M3,
    TYPE_E3M2,
    TYPE_E2M1,
    TYPE_UE8M0,
    TYPE_UE4M3,
    TYPE_F16X2,
    TYPE_BF16X2,
    TYPE_F32X2,
    TYPE_E4M3X2,
    TYPE_E5M2X2,
    TYPE_E2M3X2,
    TYPE_E3M2X2,
    TYPE_E2M1X2,
    TYPE_UE8M0X2,
    TYPE_COUNT,
} Type;

typedef uint64_t TypeSet;

#define ONLY(name) ((TypeSet)1 << TYPE_##name)
#define BIT_TYPES (ONLY(B16) | ONLY(B32) | ONLY(B64))
#define UNSIGNED_TYPES (ONLY(U16) | ONLY(U32) | ONLY(U64))
#define SIGNED_TYPES (ONLY(S16) | ONLY(S32) | ONLY(S64))
#define INTEGER_TYPES (UNSIGNED_TYPES | SIGNED_TYPES)
#define BYTE_TYPES (ONLY(B8) | ONLY(U8) | ONLY(S8))
#define HALF_TYPES (ONLY(F16) | ONLY(BF16) | ONLY(F16X2) | ONLY(BF16X2))
#define WORD_TYPES (BIT_TYPES | INTEGER_TYPES | ONLY(F32) | ONLY(F64))

typedef struct {
    const char *name;
    uint8_t bits;     /* that it occupies: six-bit floats take eight */
    uint8_t exponent; /* bits of a scalar float; 0 for other types */
    uint8_t mantissa;
    Type half; /* what a packed type is two of */
} TypeInfo;

extern const TypeInfo type_info[TYPE_COUNT];

typedef enum { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP, ROUND_AWAY } Rounding;

double number_decode(Type type, uint64_t bits);

/* With `finite`, and in types without infinity, what is too large becomes the largest number. */
uint64_t number_encode(Type type, double value, Rounding rounding, bool finite);

static inline bool type_in(Type type, TypeSet set)
{
    return set >> type & 1;
}

static inline bool type_is_signed(Type type)
{
    return type >= TYPE_S8 && type <= TYPE_S64;
}

static inline bool type_is_float(Type type)
{
    return type >= TYPE_F16;
}

static inline uint64_t low_bits(uint64_t value, unsigned bits)
{
    return bits >= 64 ? value : value & (((uint64_t)1 << bits) - 1);
}

static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* The low bits of a register as a 64-bit number of the type's signedness. */
static inline uint64_t type_extend(Type type, uint64_t value)
{
    unsigned bits = type_info[type].bits;
    return type_is_signed(type) ? (uint64_t)sign_extend(value, bits) : low_bits(value, bits);
}

/* Little-endian numbers of 1, 2, 4 or 8 bytes, at any alignment. */
static inline uint64_t load_bytes(const void *from, size_t bytes)
{
    uint64_t value = 0;
    if (bytes == 4) /* a constant size needs no call */
        memcpy(&value, from, 4);
    else
        memcpy(&value, from, bytes);
    return value;
}

static inline void store_bytes(void *to, size_t bytes, uint64_t value)
{
    if (bytes == 4)
        memcpy(to, &value, 4);
    else
        memcpy(to, &value, bytes);
}

static inline float float_from_bits(uint64_t bits)
{
    return (union {
               uint32_t bits;
               float value;
           }){.bits = (uint32_t)bits}
        .value;
}

static inline uint32_t float_bits(float value)
{
    return (union {
               float value;
               uint32_t bits;
           }){.value = value}
        .bits;
}

static inline double double_from_bits(uint64_t bits)
{
    return (union {
               uint64_t bits;
               double value;
           }){.bits = bits}
        .value;
}

static inline uint64_t double_bits(double value)
{
    return (union {
               double value;
               uint64_t bits;
           }){.value = value}
        .bits;
}
