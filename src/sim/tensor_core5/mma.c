/* What a tcgen05.mma computes, and where in tensor memory. */
#include "src/sim/tensor_core5/tcgen05.h"

enum { MAX_K = 64, MAX_N = 256, PANEL_FLOATS = MAX_K * MAX_N };

_Static_assert(4 * PANEL_FLOATS <= MATRIX_SCRATCH, "A, B and a piece of each fit the scratch");

typedef struct {
    PipeTask base;
    Mma mma;
} MmaTask;

/* Element (row, k) of an operand is at values[k * rows + row]. */
typedef struct {
    float *values;
    uint32_t rows;
} Panel;

/* The part of the product that lies in one quarter of a CTA's lanes. */
typedef struct {
    Region region;
    uint32_t first_m; /* among the CTA's own rows */
    uint32_t first_n;
} Quarter;

/* An MMA at work in one CTA. */
typedef struct {
    const Mma *mma;
    Cta *cta;
    Access read, write; /* of tensor memory */
    Panel a, b, a_piece, b_piece;
} Product;

static Quarter quarter_of(const Mma *mma, uint32_t group, uint32_t index)
{
    /* A pair with M=128 has 64 rows a CTA, and folds the upper half of N into the upper lanes. */
    bool folded = group == 2 && mma->m == 128;
    uint32_t rows = mma->m == 64 ? BAND_LANES : QUARTER_LANES;
    Quarter quarter = {
        .region = tensor_region(mma->accumulator, rows, folded ? mma->n / 2 : mma->n),
        .first_m = rows * (folded ? index % 2 : index),
        .first_n = folded ? index / 2 * mma->n / 2 : 0,
    };
    quarter.region.lane += index * QUARTER_LANES;
    return quarter;
}

static void cut(Panel *piece, Panel whole, uint32_t first, uint32_t rows, uint32_t k)
{
    piece->rows = rows;
    for (size_t l = 0; l < k; l++)
        memcpy(&piece->values[l * rows], &whole.values[l * whole.rows + first],
               rows * sizeof(float));
}

/* Each quarter reads its own copy of the scales: row r's are in lane r % 32, column r / 32. */
static void scale(Product *product, const Factor *factor, Panel piece, uint32_t first_lane,
                  uint32_t first_row)
{
    const Mma *mma = product->mma;
    Region region = {
        .lane = first_lane,
        .column = factor->scale_column + first_row / QUARTER_LANES,
        .lanes = piece.rows <= BAND_LANES ? BAND_LANES : QUARTER_LANES,
        .columns = (piece.rows + QUARTER_LANES - 1) / QUARTER_LANES,
    };
    tensor_touch(&product->read, product->cta, region);
    tensor_require_written(&product->read, product->cta, region);

    const float *table = matrix_table(product->read.machine, mma->scale_type);
    uint32_t block = mma->k / mma->scales;
    for (uint32_t row = 0; row < piece.rows; row++) {
        const float *lane = product->cta->tensor->words[region.lane + row % QUARTER_LANES];
        uint32_t word = float_bits(lane[region.column + row / QUARTER_LANES]);
        for (uint32_t s = 0; s < mma->scales; s++) {
            float by = table[word >> 8 * (factor->scale_byte + s) & 0xff];
            for (size_t l = (size_t)s * block; l < (size_t)(s + 1) * block; l++)
                piece.values[l * piece.rows + row] *= by;
        }
    }
}

static void multiply_quarter(Product *product, Quarter quarter)
{
    const Mma *mma = product->mma;
    Region region = quarter.region;
    cut(&product->a_piece, product->a, quarter.first_m, region.lanes, mma->k);
    cut(&product->b_piece, product->b, quarter.first_n, region.columns, mma->k);
    if (mma->scales) {
        scale(product, &mma->a, product->a_piece, region.lane, quarter.first_m);
        scale(product, &mma->b, product->b_piece, region.lane, 0);
    }
    for (uint32_t i = 0; mma->negate && i < region.lanes * mma->k; i++)
        product->a_piece.values[i] = -product->a_piece.values[i];

    if (mma->accumulate)
        tensor_require_written(&product->write, product->cta, region);
    tensor_touch(&product->write, product->cta, region);
    float(*lanes)[TENSOR_PITCH] = &product->cta->tensor->words[region.lane];
    for (uint32_t i = 0; !mma->accumulate && i < region.lanes; i++)
        memset(&lanes[i][region.column], 0, region.columns * sizeof(float));
    matrix_multiply(&lanes[0][region.column], TENSOR_PITCH, product->a_piece.values,
                    product->b_piece.values, region.lanes, region.columns, mma->k);
}

/* A row lies in its own lane, with two values of k to a column and the first in the low half. */
static void load_from_tensor_memory(Product *product)
{
    const Mma *mma = product->mma;
    Region region = tensor_region(mma->a.column, TENSOR_LANES, mma->k / 2);
    tensor_touch(&product->read, product->cta, region);
    tensor_require_written(&product->read, product->cta, region);
    const float *table = matrix_table(product->read.machine, mma->a.type);
    for (size_t row = 0; row < TENSOR_LANES; row++)
        for (size_t k = 0; k < mma->k; k++) {
            uint32_t word = float_bits(product->cta->tensor->words[row][region.column + k / 2]);
            product->a.values[k * TENSOR_LANES + row] = table[word >> k % 2 * 16 & 0xffff];
        }
}

/* Each CTA of the group holds its own rows of A, and its share of the B that all of them use. */
static void complete_mma(Task *task)
{
    MmaTask *self = (MmaTask *)task;
    const Mma *mma = &self->mma;
    uint32_t group = self->base.group, share = mma->n / group;
    float(*scratch)[PANEL_FLOATS] = (void *)matrix_scratch(task->cta->cluster->machine);
    Product product = {
        .mma = mma,
        .read = pipe_tensor_access(&self->base, ACCESS_READ),
        .write = pipe_tensor_access(&self->base, ACCESS_WRITE),
        .a = {scratch[0], mma->m / group},
        .b = {scratch[1], mma->n},
        .a_piece.values = scratch[2],
        .b_piece.values = scratch[3],
    };
    Access shared = pipe_shared_access(&self->base);
    for (uint32_t member = 0; member < group; member++)
        matrix_load(&shared, tensor_member(task->cta, group, member), &mma->b.matrix, mma->b.type,
                    share, product.b.values + (size_t)member * share, product.b.rows);
    for (uint32_t member = 0; member < group; member++) {
        product.cta = tensor_member(task->cta, group, member);
        if (mma->a.in_tensor_memory)
            load_from_tensor_memory(&product);
        else
            matrix_load(&shared, product.cta, &mma->a.matrix, mma->a.type, product.a.rows,
                        product.a.values, product.a.rows);
        for (uint32_t index = 0; index < TENSOR_LANES / QUARTER_LANES; index++)
            multiply_quarter(&product, quarter_of(mma, group, index));
    }
    shadow_finish(&shared);
    shadow_finish(&product.read);
    shadow_finish(&product.write);
    clock_clear(&self->base.ordered);
}

void mma_submit(const Step *step, uint32_t lane, const Mma *mma)
{
    MmaTask *task = pipe_submit(step, lane, sizeof *task, complete_mma);
    task->mma = *mma;
}
