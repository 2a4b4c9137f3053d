/* Kinds of failure that the simulator and a GPU are both tested for. Each returns true if absent.
 */
#pragma once

#include "tests/runtime/rig.h"

typedef struct {
    const char *promise;
    bool (*holds)(bool on_gpu); /* the simulator gets the same case at a smaller size */
} FailureKind;

extern const FailureKind failure_kinds[];
extern const int failure_kind_count;

/* Dependent chains on many threads and streams give the same bits, and memory stays flat. */
bool soak(int threads, int launches, bool on_gpu);
