#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* XXH3. To hash several pieces, pass each result as the next seed. */
uint64_t hash_bytes(const void *bytes, size_t count, uint64_t seed);

#endif
