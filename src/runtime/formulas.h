/*
 * A contract's terms, sorted for a launch, which has a fraction of a microsecond: constants are
 * copied, arguments are stored straight into their terms, and each operation is done once.
 */
#ifndef RUNTIME_FORMULAS_H
#define RUNTIME_FORMULAS_H

#include "src/plan/contract.h"

/* Where an argument goes that no formula reads. */
enum { UNREAD_TERM = MAX_TERMS };

typedef struct {
    uint16_t op, result, left, right;
} Operation;

typedef struct {
    int64_t constants[MAX_TERMS];
    uint16_t term_of[ARG_COUNT];
    /* First those that need only the scalars, which give the tensors' shapes; then the rest. */
    Operation operations[MAX_TERMS];
    int scalar_count, count;
    unsigned tensors; /* a bit for each that the contract uses */
} Formulas;

void formulas_sort(const Contract *contract, Formulas *formulas);
void formulas_apply(const Formulas *formulas, int first, int end, int64_t *values);

#endif
