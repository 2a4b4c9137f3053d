/* Spreads independent tasks over the machine's cores. */
#pragma once

#include <stdint.h>

/* Calls task(context, i) for each i below `count`, in any order, and waits for all. */
void parallel_for(int64_t count, void (*task)(void *context, int64_t index), void *context);

/* The cores that this process may use. */
int parallel_cores(void);
