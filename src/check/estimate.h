/* Arithmetic in double precision that also tracks how far a correct fp32 kernel may stray. */
#pragma once

#include "src/config/config.h"

/* An error of 0 demands the very value. An infinite one means that any result will do. */
typedef struct {
    double value, error;
} Estimate;

static inline Estimate estimate_exact(double value)
{
    return (Estimate){value, 0};
}

Estimate estimate_add(Estimate x, Estimate y);
Estimate estimate_mul(Estimate x, Estimate y);
Estimate estimate_div(Estimate x, Estimate y);

Estimate estimate_between(double low, double high);
Estimate estimate_round(DataType type, Estimate x);

/* The config's epilogue. `up` matters only if it is gated. */
Estimate estimate_activation(const Config *config, Estimate x, Estimate up);
