/* What only the mma.sync kernel needs to know. */
#pragma once

#include <stdbool.h>

enum { MAX_WARP_ROWS = 256 };

typedef struct {
    int rows;      /* of the tile, that each warp computes */
    bool promotes; /* FP8: each K tile is summed from zero, then added in true fp32 */
} Sm80;
