/*
 * Automatic choices, by a few plain rules. No Blackwell card has timed them: the cycles are
 * estimates, and the rules follow choices that Modular tuned on a B200.
 */
#pragma once

#include "src/plan/builder/planning.h"

int sm100_propose(const Planning *p, Config *out, int capacity);
int sm100_explore(const Planning *p, Config *out, int capacity);
