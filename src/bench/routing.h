/* Which experts the tokens of a timed problem go to. */
#pragma once

#include "src/check/trial.h"

/*
 * Replaces the routing of a `moe` or `grouped` trial that is not uploaded yet. Skewed, a tenth of
 * the experts draw four fifths of the picks, as far as a token's picks can differ.
 */
void routing_draw(Trial *trial, bool skewed);

typedef struct {
    int64_t rows;      /* that are multiplied by a matrix of weights */
    double live_share; /* of the experts, that get any row; 1 without experts */
} Load;

Load routing_load(const Trial *trial);
