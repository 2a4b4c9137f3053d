/* What only the wgmma kernel needs to know. */
#pragma once

#include <stdbool.h>

enum { WGMMA_ROWS = 64 };

/* Under norm_in_loads, so many warps hold a tile's tokens, and a lane has a chunk of each stage. */
enum { NORM_WARPS = 8, NORM_K_GROUP = 4, NORM_MOST_VALUES = 16 * 1024 };

typedef struct {
    int consumers;       /* warpgroups */
    int rows;            /* of the tile, that each of them computes */
    int handover;        /* in shared memory: where the second team leaves its sums */
    bool ping_pong;      /* they take turns on whole tiles; otherwise they share each one */
    int parts, products; /* that are promoted in a stage, and under way at once */
    bool defers_stores;
    bool overlaps_chunks; /* of widened weights: the next is issued before the last is done */
    bool rolls_mmas;      /* a loop issues a K tile's MMAs, each as a group of its own */
    int scale_warp;       /* brings block scales to the pipeline; 0 if there is none */
    int first_norm_warp;  /* or 0 */
    float norm_offset;
} Sm90;
