/*
 * Which kernel answered each recent call. It has a fixed size and forgets old calls, which costs
 * them only a new plan. Looking up takes no lock and writes nothing.
 */
#pragma once

#include "src/runtime/kernel.h"

typedef struct {
    uint64_t low, high;
} MemoKey;

const LoadedPlan *memo_find(MemoKey key); /* or NULL */
void memo_add(MemoKey key, const LoadedPlan *kernel);
void memo_clear(void);
