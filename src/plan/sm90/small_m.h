/* swapAB_smallM: with few rows, put the weights on the MMA's rows and sweep its width. */
#pragma once

#include "src/config/config.h"
#include "src/plan/spec/target.h"

/* Fills in the SM90 choices for few rows by the swapAB_smallM rule. `device` may be NULL. */
Status plan_swap_ab_small_m(Config *config, const Device *device, Error *err);
