/* Seeded random numbers (SplitMix64): the same on every machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t state;
} Random;

static inline uint64_t random_bits(Random *random)
{
    uint64_t x = random->state += 0x9E3779B97F4A7C15;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return x ^ x >> 31;
}

/* One of a seed's many unrelated sequences. */
static inline Random random_stream(uint64_t seed, uint64_t stream)
{
    Random random = {seed};
    random.state = random_bits(&random) + stream;
    random.state = random_bits(&random);
    return random;
}

/* From `low` to `high`, both included. */
static inline int random_int(Random *random, int low, int high)
{
    return low + (int)(random_bits(random) % (uint64_t)(high - low + 1));
}

static inline bool random_one_in(Random *random, int count)
{
    return random_int(random, 1, count) == 1;
}

/* Above 0 and below 1. */
static inline double random_unit(Random *random)
{
    return ((double)(random_bits(random) >> 12) + 0.5) * 0x1p-52;
}
