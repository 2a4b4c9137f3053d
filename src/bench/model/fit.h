/* Fitting the cost model's constants to timings, so that it ranks the fast tilings well. */
#pragma once

#include "src/bench/model/timings.h"

/* Improves `cost`, by Levenberg-Marquardt on the logarithms of the times and of the constants. */
Status fit_costs(Timings *timings, float cost[COST_COUNT], int rounds, Error *err);

/* The problem's tiling that the model takes, and the one that was fastest. */
typedef struct {
    const Tiling *chosen, *best;
    float estimate;
} Choice;
Choice model_choice(const Timings *timings, const TimedProblem *problem);
