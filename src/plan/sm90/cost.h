/*
 * How long a tiling takes, in microseconds. The form follows the hardware, and the constants are
 * fitted to timings on an H100; doc/performance.md says how.
 */
#pragma once

#include "src/plan/sm90/workload.h"

float estimate_time(const Workload *w, const Tiling *t);
/* No tiling that runs on at most so many SMs is faster than this. */
float least_time(const Workload *w, int sms);

/* Whether the driver would compile it for longer than a call should wait. */
bool compiles_slowly(const Workload *w, const Tiling *t);
