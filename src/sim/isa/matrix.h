/* What the tensor-core instructions share: operands in shared memory, and the product. */
#pragma once

#include "src/sim/core/memory.h"

/* The types of A in mma.sync and wgmma, and those of B that go with each. */
#define MATRIX_TYPES (ONLY(F16) | ONLY(BF16) | ONLY(TF32) | ONLY(E4M3) | ONLY(E5M2))

static inline TypeSet matrix_partners(Type a)
{
    return type_info[a].bits == 8 ? ONLY(E4M3) | ONLY(E5M2) : (TypeSet)1 << a;
}

typedef struct {
    uint32_t start, leading, stride; /* bytes */
    uint32_t base_offset;
    uint32_t span; /* of the swizzle: 32, 64 or 128 bytes, or 16 for none */
    bool mn_major;
} SharedMatrix;

/* Reads the fields of a descriptor that SM90 and SM100 share, and checks no other bit. */
SharedMatrix matrix_describe(uint64_t descriptor, bool mn_major);

/*
 * The canonical layouts of the ISA. A line is a row if the matrix is K-major, and else one value
 * of k; `chunk` counts 16 bytes along the line.
 */
uint32_t matrix_chunk_address(const SharedMatrix *matrix, uint32_t line, uint32_t chunk);

/*
 * Reads `rows` rows (of M or N; a multiple of 8) that are 32 bytes deep in K, and stores element
 * (row, k) at out[k * out_stride + row]. TYPE_E2M1 is packed two to a byte.
 */
void matrix_load(Access *access, Cta *cta, const SharedMatrix *matrix, Type type, uint32_t rows,
                 float *out, uint32_t out_stride);

/* The same for the 8 or 16 rows that a warp holds in a vector of registers. */
void matrix_load_fragment(const Warp *warp, const Operand *registers, Type type, uint32_t rows,
                          float *out, uint32_t out_stride);

/* sums = addends + product, for the 16 rows that a warp holds. `addends` may be NULL. */
void matrix_add_fragment(Warp *warp, const Operand *sums, const Operand *addends,
                         const float *product, uint32_t stride);

/* The value of each code of a type of at most 16 bits. */
const float *matrix_table(Machine *machine, Type type);

/* Room for MATRIX_SCRATCH floats, which the next instruction or task may overwrite. */
enum { MATRIX_SCRATCH = 1 << 17 };
float *matrix_scratch(Machine *machine);

/* d[i * d_stride + j] += a[l * m + i] * b[l * n + j] for all l < k. 8 divides m and n. */
void matrix_multiply(float *d, uint32_t d_stride, const float *a, const float *b, uint32_t m,
                     uint32_t n, uint32_t k);
