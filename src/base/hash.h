#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* XXH3. To hash several pieces, pass each result as the next seed. */
uint64_t hash_bytes(const void *bytes, size_t count, uint64_t seed);

static inline uint64_t hash_string(const char *string, uint64_t seed)
{
    return hash_bytes(string, strlen(string), seed);
}
