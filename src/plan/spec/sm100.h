/* What only the tcgen05 kernel needs to know. */
#pragma once

#include "src/plan/spec/workers.h"

enum {
    TMEM_LANES = 128,
    TMEM_COLUMNS = 512,
    REPLY_BYTES = 16, /* of cluster launch control */

    /* Scale factors move in chunks, one tile each: a word of scales along K for each row. */
    CHUNK_ROWS = SCALE_TILE_ROWS,
    CHUNK_SCALES = SCALE_TILE_COLUMNS,
    CHUNK_BYTES = SCALE_TILE_BYTES,
    CHUNK_COLUMNS = 4, /* of TMEM */
};

/* Slots that are filled and emptied in turn. `full` and `empty` are the offsets of barriers. */
typedef struct {
    int depth;
    int full, empty;
    int full_arrivals, empty_arrivals;
} Queue;

typedef struct {
    int mma_warp, scheduler_warp;
    bool relays; /* threads copy into a pair's stages, so the peer must tell its leader */

    /* TMEM holds the accumulators, and after them one K tile's scale factors. */
    int columns; /* allocated */
    int address; /* in shared memory: where they begin */
    Queue accumulators;
    bool folded; /* a pair with M = 128 keeps the upper half of N in the upper lanes */

    Queue operands; /* of widened weights, which follow the accumulators in TMEM */

    int chunks_deep, chunks_abreast; /* in a K tile: along K, and the rows' one plus the columns' */
    bool counts_scales; /* an MMA names its scales' number, not their block: that is older PTX */
    bool loads_chunks;  /* by TMA; otherwise the cp.async threads put them together */

    /* Cluster launch control; the depth is 0 without it. */
    Queue replies;
    int reply_buffer;
    int wanted; /* barrier: the first CTA's loads have moved on to the latest tile */
} Sm100;
