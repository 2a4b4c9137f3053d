/*
 * A problem checked against a contract, with the value of every formula. The layout comes first and
 * the addresses after, since from one call to the next it is mostly they that change.
 */
#pragma once

#include "src/runtime/formulas.h"
#include "src/runtime/problem.h"

typedef struct {
    Problem problem;                  /* whose layout this is */
    unsigned given, present, written; /* tensors that are not NULL; not empty either; and outputs */
    uint64_t extents[TENSOR_COUNT];   /* in bytes */
    TensorView views[TENSOR_COUNT];
    int64_t values[UNREAD_FORMULA + 1];
} Binding;

/* Each takes a problem that has passed problem_accept. */
void bind_sizes(const Contract *contract, const Formulas *formulas, const Problem *problem,
                int64_t values[UNREAD_FORMULA + 1]);

/* This binds the sizes too. It leaves `written` empty if there is nothing to do. */
Status bind_layout(const Contract *contract, const Formulas *formulas, const Problem *problem,
                   Binding *binding, Error *err);
bool binding_has_layout(const Binding *binding, const Problem *problem);

Status bind_addresses(const Contract *contract, const Formulas *formulas, const Problem *problem,
                      Binding *binding, Error *err);
