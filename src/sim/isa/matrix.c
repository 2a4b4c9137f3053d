#include "src/sim/isa/matrix.h"

enum { CHUNK = 16, CHUNK_WORDS = 4, DEPTH_BYTES = 32, PATTERN_LINES = 8, BLOCK = 8 };

SharedMatrix matrix_describe(uint64_t descriptor, bool mn_major)
{
    static const uint32_t spans[] = {16, 128, 64, 32};
    return (SharedMatrix){
        .start = (descriptor & 0x3fff) << 4,
        .leading = (descriptor >> 16 & 0x3fff) << 4,
        .stride = (descriptor >> 32 & 0x3fff) << 4,
        .base_offset = descriptor >> 49 & 7,
        .span = spans[descriptor >> 62],
        .mn_major = mn_major,
    };
}

const float *matrix_table(Machine *machine, Type type)
{
    size_t count = (size_t)1 << type_info[type].bits;
    if (!machine->tables[type]) {
        machine->tables[type] = heap_alloc(&machine->heap, count * sizeof(float));
        for (size_t code = 0; code < count; code++)
            machine->tables[type][code] = (float)number_decode(type, code);
    }
    return machine->tables[type];
}

float *matrix_scratch(Machine *machine)
{
    if (!machine->scratch)
        machine->scratch = heap_alloc(&machine->heap, MATRIX_SCRATCH * sizeof(float));
    return machine->scratch;
}

/* Where the elements of 32-bit words go: those of one word `inner` apart, lowest first. */
typedef struct {
    const float *table; /* NULL for bf16 and tf32, which are the top bits of a float */
    unsigned bits;
    size_t inner, outer;
} Expansion;

static Expansion expansion_for(Machine *machine, Type type, size_t inner, size_t outer)
{
    bool direct = type == TYPE_BF16 || type == TYPE_TF32;
    return (Expansion){direct ? NULL : matrix_table(machine, type), type_info[type].bits, inner,
                       outer};
}

/* Inlined with constant `bits` and `count`, it becomes a few vector operations. */
static inline void expand_as(Expansion how, unsigned bits, const uint32_t *words, size_t count,
                             float *out)
{
    enum { TF32_MASK = ~0x1fff };
    for (unsigned j = 0; j < 32 / bits; j++)
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++) {
            uint32_t code = (uint32_t)low_bits(words[i] >> j * bits, bits);
            out[i * how.outer + j * how.inner] =
                how.table ? how.table[code] : float_from_bits(code << (32 - bits) & TF32_MASK);
        }
}

__attribute__((always_inline)) static inline void expand(Expansion how, const uint32_t *words,
                                                         size_t count, float *out)
{
    if (how.bits == 16 && !how.table)
        expand_as((Expansion){NULL, 16, how.inner, how.outer}, 16, words, count, out);
    else if (how.bits == 16)
        expand_as(how, 16, words, count, out);
    else if (how.bits == 8)
        expand_as(how, 8, words, count, out);
    else
        expand_as(how, how.bits, words, count, out);
}

uint32_t matrix_chunk_address(const SharedMatrix *matrix, uint32_t line, uint32_t chunk)
{
    uint32_t span = matrix->span;
    bool crossed = matrix->mn_major && span == CHUNK;
    uint32_t down = crossed ? matrix->leading : matrix->stride;
    uint32_t across = crossed ? matrix->stride : matrix->leading;
    uint32_t along = chunk * CHUNK;
    uint32_t address = matrix->start + line / PATTERN_LINES * down + line % PATTERN_LINES * span +
                       (along >> __builtin_ctz(span)) * across + (along & (span - 1));
    uint32_t origin = matrix->base_offset * 128;
    return memory_swizzle(address - origin, span) + origin;
}

void matrix_load(Access *access, Cta *cta, const SharedMatrix *matrix, Type type, uint32_t rows,
                 float *out, uint32_t out_stride)
{
    uint32_t bits = type_info[type].bits;
    uint32_t per_word = 32 / bits;
    uint32_t lines = matrix->mn_major ? DEPTH_BYTES * 8 / bits : rows;
    uint32_t words = matrix->mn_major ? rows / per_word : DEPTH_BYTES / 4;
    size_t line_stride = matrix->mn_major ? out_stride : 1;
    size_t stride = matrix->mn_major ? 1 : out_stride;
    Expansion how = expansion_for(access->machine, type, stride, per_word * stride);
    for (uint32_t line = 0; line < lines; line++)
        for (uint32_t word = 0; word < words; word += CHUNK_WORDS) {
            uint32_t address = matrix_chunk_address(matrix, line, word / CHUNK_WORDS);
            uint32_t chunk[CHUNK_WORDS];
            memcpy(chunk, memory_shared(access, cta, address, CHUNK), CHUNK);
            float *first = out + line * line_stride + word * how.outer;
            if (words - word >= CHUNK_WORDS)
                expand(how, chunk, CHUNK_WORDS, first);
            else
                expand_as(how, bits, chunk, words - word, first);
        }
}

void matrix_load_fragment(const Warp *warp, const Operand *registers, Type type, uint32_t rows,
                          float *out, uint32_t out_stride)
{
    size_t per_word = 32 / type_info[type].bits;
    size_t groups = rows / 8;
    Expansion how = expansion_for(warp->cta->cluster->machine, type, out_stride, 1);
    for (size_t i = 0; i < registers->count; i++) {
        const uint64_t *row = warp_source(warp, &registers->items[i]);
        float *corner = out + i / groups * 4 * per_word * out_stride + i % groups * 8;
        for (size_t word = 0; word < 4; word++) { /* lane 4r + w holds word w of row r */
            uint32_t column[8];
#pragma GCC unroll 8
            for (size_t r = 0; r < 8; r++)
                column[r] = (uint32_t)row[4 * r + word];
            expand(how, column, 8, corner + word * per_word * out_stride);
        }
    }
}

/* Neither clone fuses a multiplication with an addition, so both give the same bits. */
#ifdef __x86_64__
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORIZED
#endif

typedef float Vector __attribute__((vector_size(BLOCK * sizeof(float)), aligned(4), may_alias));
typedef uint64_t Quad __attribute__((vector_size(sizeof(Vector)), aligned(8), may_alias));

/* Registers 2i and 2i + 1 of four neighbouring lanes hold eight neighbouring columns. */
VECTORIZED static void add_pairs(Warp *warp, const Operand *sums, const Operand *addends,
                                 const float *product, uint32_t stride)
{
    static const Row zeros;
    for (size_t i = 0; i < sums->count; i += 2) {
        const Quad *even = (const Quad *)(addends ? warp_source(warp, &addends->items[i]) : zeros);
        const Quad *odd =
            (const Quad *)(addends ? warp_source(warp, &addends->items[i + 1]) : zeros);
        Quad *even_sum = (Quad *)warp->registers[sums->items[i].slot];
        Quad *odd_sum = (Quad *)warp->registers[sums->items[i + 1].slot];
        const float *corner = product + i / 2 % 2 * 8 * stride + i / 4 * 8;
        for (size_t row = 0; row < 8; row++) {
            Vector old = (Vector)((even[row] & UINT32_MAX) | odd[row] << 32);
            Quad sum = (Quad)(old + *(const Vector *)&corner[row * stride]);
            even_sum[row] = sum & UINT32_MAX;
            odd_sum[row] = sum >> 32;
        }
    }
}

void matrix_add_fragment(Warp *warp, const Operand *sums, const Operand *addends,
                         const float *product, uint32_t stride)
{
    add_pairs(warp, sums, addends, product, stride); /* clang 14 clones only within a file */
}

VECTORIZED static void multiply_strip(float *d, size_t d_stride, const float *a, const float *b,
                                      size_t m, size_t n, size_t k)
{
    for (size_t j = 0; j < n; j += BLOCK) {
        Vector sums[BLOCK];
#pragma GCC unroll 8
        for (size_t i = 0; i < BLOCK; i++)
            sums[i] = *(const Vector *)&d[i * d_stride + j];
        for (size_t l = 0; l < k; l++) {
            Vector row = *(const Vector *)&b[l * n + j];
#pragma GCC unroll 8
            for (size_t i = 0; i < BLOCK; i++)
                sums[i] += a[l * m + i] * row;
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < BLOCK; i++)
            *(Vector *)&d[i * d_stride + j] = sums[i];
    }
}

void matrix_multiply(float *d, uint32_t d_stride, const float *a, const float *b, uint32_t m,
                     uint32_t n, uint32_t k)
{
    for (size_t i = 0; i < m; i += BLOCK)
        multiply_strip(d + i * d_stride, d_stride, a + i, b, m, n, k);
}
