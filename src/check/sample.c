#include "src/check/sample.h"

#include "src/base/math.h"

enum {
    BUDGET = 1 << 28,   /* in multiplications: about a tenth of a second of one core */
    ELEMENT_COST = 256, /* of an epilogue and a comparison */
    DECODE_COST = 16,   /* a side of fewer rows costs as much as this many */
    SMALLEST_TILE = 8,
};

static SampleSide side_of(int64_t length, int64_t step)
{
    while (step > 1 && length < step * BLOCK)
        step /= 2;
    return (SampleSide){step, CEIL_DIV(length, step * BLOCK)};
}

static double side_cost(int64_t length, SampleSide side)
{
    int64_t picked = CEIL_DIV(length, side.step);
    return (double)MAX(picked, DECODE_COST);
}

Sample sample_plan(const Case *spec, int64_t batches, int64_t rows, int64_t columns,
                   int64_t products)
{
    int64_t largest_step = spec->quick ? MAX_SIZE : SMALLEST_TILE;
    for (int64_t step = 1;; step *= 2) {
        Sample sample = {side_of(rows, step), side_of(columns, step)};
        double cost = (double)batches * side_cost(rows, sample.rows) *
                      side_cost(columns, sample.columns) * (double)(products + ELEMENT_COST);
        if (cost <= BUDGET || step == largest_step)
            return sample;
    }
}

Rows sample_pick(SampleSide side, int64_t stretch, int64_t first, int64_t end, Random *random)
{
    Rows rows = {.count = 0};
    int64_t run = first + stretch * side.step * BLOCK;
    for (; run < end && rows.count < BLOCK; run += side.step) {
        int64_t pick = run + random_int(random, 0, (int)side.step - 1);
        rows.index[rows.count++] = run + side.step >= end ? end - 1 : pick;
    }
    return rows;
}
