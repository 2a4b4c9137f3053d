/*
 * Assembles a run's kernels on every core, in the order that they are needed, while the first ones
 * are being timed. The driver's own compiler would take them one at a time.
 */
#pragma once

#include "src/bench/bench.h"

typedef struct Assembly Assembly;

/* Takes the kernels of the pending results. Processes forked afterwards can ask for them too. */
Status assembly_start(const Method *method, const Run *run, const Card *card, const Cases *cases,
                      Assembly **assembly, Error *err);

/* Waits for the cubin of a plan with this hash. NULL leaves it to the driver. */
const void *assembly_cubin(const Assembly *assembly, uint64_t hash);

/* Abandons what is not begun, adds its figures to `costs`, and frees it. */
void assembly_stop(Assembly *assembly, Costs *costs);
