/* What only the mma.sync kernel needs to know. */
#pragma once

#include <stdbool.h>

enum { MAX_WARP_ROWS = 256 };

typedef struct {
    int rows; /* of the tile, that each warp computes */
} Sm80;
