/* What only the mma.sync kernel needs to know. */
#ifndef PLAN_SM80_H
#define PLAN_SM80_H

#include <stdbool.h>

typedef struct {
    int rows, columns; /* of the tile, that each warp computes */
    bool promotes;     /* FP8: each MMA sums from zero, and is then added in true fp32 */
} Sm80;

#endif
