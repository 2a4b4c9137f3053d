/*
 * The library's own kernels, one for each plan and context, and each context's card. They stay
 * until store_clear, because a graph may launch a kernel long after the call that captured it.
 */
#pragma once

#include "src/runtime/card.h"
#include "src/runtime/kernel.h"

/* Threads that want the same new kernel wait for one load, and hold up nobody else. */
Status store_kernel(const Context *context, const Plan *plan, const LoadedPlan **kernel,
                    Error *err);
/* The same, but it does not wait for another thread's load. */
Status store_preload(const Context *context, const Plan *plan, Error *err);
const LoadedPlan *store_find(const Context *context, const Plan *plan); /* or NULL, if not ready */
Status store_card(const Context *context, const Card **card, Error *err);
void store_clear(void);
