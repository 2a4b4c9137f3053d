/* Runs cases in worker processes, so that one that crashes, faults or hangs takes no other along.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool failed;
    bool spoiled; /* the process is of no more use, as after a fault on a GPU */
    double tolerance_used;
} Outcome;

typedef struct {
    int64_t count, workers;
    int64_t case_seconds;                            /* after which a case counts as hung */
    int64_t seconds, max_failures;                   /* after either, no more cases are started */
    Outcome (*run)(int64_t index);                   /* in a worker */
    void (*mourn)(int64_t index, const char *cause); /* for a case that ended its worker */
} Pool;

typedef struct {
    int64_t passed, failed;
    double tolerance_used;
    int64_t closest; /* the case that used so much */
} Tally;

Tally pool_run(const Pool *pool);
