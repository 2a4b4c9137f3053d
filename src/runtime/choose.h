/* The plan for a problem: the config, completed from what the caller passed. It needs no driver. */
#pragma once

#include "src/plan/spec/plan.h"
#include "src/runtime/problem.h"

/* The problem has passed problem_accept, and the config's target is not `native`. */
Status choose_plan(Plan *plan, const Config *said, const Problem *problem,
                   const PlanOptions *options, Error *err);

/* All that choose_plan reads of a problem. It has no padding, so it can be hashed. */
typedef struct {
    int32_t m, n, k, batch;
    uint16_t m_low_bits; /* they align a dense transpose */
    uint8_t scaled;      /* alpha is not 1 */
    uint8_t parts_join;
    uint32_t given; /* a bit for each tensor */
    uint16_t low_bits[ROUND_UP(TENSOR_COUNT, 4)];
} Traits;

void choose_traits(const Problem *problem, Traits *traits);
