/*
 * A contract's formulas, sorted for a launch, which has a fraction of a microsecond: constants are
 * copied, arguments are stored straight into their formulas, and each operation is done once.
 */
#pragma once

#include "src/plan/spec/contract.h"

/* Where an argument goes that no formula reads. */
enum { UNREAD_FORMULA = MAX_FORMULAS };

/* A formula's stage is the last kind of argument that it depends on. */
typedef enum { STAGE_SIZES, STAGE_STRIDES, STAGE_ADDRESSES, STAGE_COUNT } Stage;

typedef struct {
    uint16_t op, result, left, right;
} Operation;

typedef struct {
    unsigned tensors;            /* a bit for each that the contract uses */
    int starts[STAGE_COUNT + 1]; /* of each stage's operations */
    uint16_t formula_of[ARG_COUNT];
    Operation operations[MAX_FORMULAS];
    int64_t constants[MAX_FORMULAS];
} Formulas;

/* Fails if a shape or a grid depends on an address, which would make a layout unfit for reuse. */
Status formulas_sort(const Contract *contract, Formulas *formulas, Error *err);

static inline void formulas_apply(const Formulas *formulas, Stage stage, int64_t *values)
{
    const Operation *end = formulas->operations + formulas->starts[stage + 1];
    for (const Operation *it = formulas->operations + formulas->starts[stage]; it < end; it++)
        values[it->result] = formula_fold(it->op, values[it->left], values[it->right]);
}
