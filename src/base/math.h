/* Small integer arithmetic. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CEIL_DIV(a, b) (((a) + (b)-1) / (b))
#define ROUND_UP(a, b) (CEIL_DIV(a, b) * (b))

static inline bool is_power_of_two(int64_t x)
{
    return x > 0 && (x & (x - 1)) == 0;
}

/* The largest power of two up to `limit`, itself one, that divides x. */
static inline int power_of_two_in(int64_t x, int limit)
{
    x |= limit;
    return (int)(x & -x);
}

/* The smallest power of two that is at least x, which is from 1 to 2^30. */
static inline int power_of_two_above(int x)
{
    return x == 1 ? 1 : 2 << (31 - __builtin_clz((unsigned)x - 1));
}
