/* Instructions in which each lane computes one register from up to four of its own values. */
#pragma once

#include "src/sim/isa/families.h"

typedef struct Alu Alu;

/* Sources come as the registers hold them, and missing ones as 0. The result is cut to fit. */
typedef uint64_t AluFunction(const Alu *alu, uint64_t a, uint64_t b, uint64_t c, uint64_t d);

struct Alu {
    AluFunction *function;
    Type type, source;
    int operation; /* the rest is for the function to interpret */
    Rounding rounding;
    bool flush, saturate, relu, finite, to_integer, keeps_nan;
};

/* Defines an AluFunction that need not use all of its arguments. */
#define ALU_FUNCTION(name)                                                            \
    static uint64_t name(UNUSED const Alu *alu, UNUSED uint64_t a, UNUSED uint64_t b, \
                         UNUSED uint64_t c, UNUSED uint64_t d)
#define UNUSED __attribute__((unused))

/* Takes the instruction's type and checks its operands. `source` starts equal to `type`. */
Alu *alu_decode(Decoder *decoder, TypeSet types, const char *pattern, AluFunction *function);

typedef enum {
    ARITHMETIC_ADD,
    ARITHMETIC_SUB,
    ARITHMETIC_MUL,
    ARITHMETIC_MAD,
    ARITHMETIC_DIV,
    ARITHMETIC_MIN,
    ARITHMETIC_MAX,
    ARITHMETIC_ABS,
    ARITHMETIC_NEG,
    ARITHMETIC_REM,
} Arithmetic;

/* real.c: decodes the floating-point form of the Arithmetic that is decoder->variant. */
void real_decode_arithmetic(Decoder *decoder);

/* The operation of an Alu whose other fields are filled as for a floating-point instruction. */
uint64_t real_compute(const Alu *alu, uint64_t a, uint64_t b, uint64_t c, uint64_t d);

/* A scalar's value, and a result's bits, with the Alu's .ftz, .sat, .relu and rounding. */
double real_read(const Alu *alu, Type type, uint64_t bits);
uint64_t real_write(const Alu *alu, Type type, double value);

/* The double next to a + b whose last bit tells if it is inexact, so it can be rounded again. */
double real_sum(double a, double b);
