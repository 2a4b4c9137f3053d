/* The floating-point formats, as conversions between codes and doubles. */
#pragma once

#include "src/config/config.h"

double number_decode(DataType type, uint32_t code);

/*
 * Rounds to nearest, ties to even. Formats of 8 bits and fewer saturate, as the GPU's conversions
 * do; e2m1, which has no NaN, turns one into +6. ue8m0 rounds up to a power of two.
 */
uint32_t number_encode(DataType type, double value);

/* The distance between the type's numbers around `value`. */
double number_spacing(DataType type, double value);

double number_max(DataType type);

static inline double number_round(DataType type, double value)
{
    return number_decode(type, number_encode(type, value));
}
