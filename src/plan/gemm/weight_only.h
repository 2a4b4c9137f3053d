/* Narrow weights under 16-bit activations: which formats there are, and how each is widened. */
#pragma once

#include "src/plan/builder/planning.h"

/* Refuses the keys of weight_only where it is false, and formats that no recipe widens. */
Status check_weight_only(Planning *p);
/* `field` is the size that the weights' rows have. */
Status check_row_length(Planning *p, Field field);
/* What that size must be a multiple of. */
int row_multiple(Format weights);
/* For weights with rows of both these lengths. */
void settle_scale_alignment(Planning *p, int length, int other_length);

WideningRecipe widening_recipe(Format weights, DataType activations);
/* Once the tile is known. */
void plan_widening(Planning *p);
/* That a thread needs for each 16 rows that its warp widens, with so many chunks at a time. */
int widening_registers(Format weights, int chunk, int chunks);
/* For a pair of weights, roughly. */
float widening_instructions(Format weights, DataType activations);
