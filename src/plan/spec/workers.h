/* The small kernels that stand between GEMMs, with every choice made. */
#pragma once

#include "src/config/format.h"

enum {
    CHUNK_VALUES = 8,     /* neighbours in a row that one thread handles together */
    WARP_SLOT_BYTES = 8,  /* of shared memory, through which a warp tells the others two totals */
    SEGMENT_BYTES = 1024, /* of a line, that one warp repacks at a time */
    SCALE_TILE_ROWS = 128,
    SCALE_TILE_COLUMNS = 4,
    SCALE_TILE_BYTES = SCALE_TILE_ROWS * SCALE_TILE_COLUMNS,
};

/* How a tensor's rows may be accessed. */
typedef struct {
    DataType type;
    int alignment;
} RowAccess;

/* Copies A and B to aligned workspace. One whose alignment here is 0 stays where it is. */
typedef struct {
    RowAccess operands[2];
} Repack;

/* Copies rows, and on the way may sort, normalize and quantize them. */
typedef struct {
    RowAccess from, to;
    int chunks;      /* that a thread holds at once; a CTA's together are a segment */
    bool whole_rows; /* a CTA takes a row, not a segment, since it needs a total of the row */
    int teams;       /* or a row for each of so many teams, since starting a CTA takes time */
    bool resident;   /* a row is one segment, and so is read only once */
    int picks;       /* if not 0, row i / picks goes to row_index[i], unless that is negative */
    bool stops;      /* at the row that `offsets` holds */
    bool normalizes;
    float norm_offset;
    Format out;
} RowPass;

/* A stable sort of a matrix of keys into bins. Keys out of range come last. */
typedef struct {
    DataType key_type, weight_type, map_type;
    int unroll;
    bool mapped;          /* keys go through the expert map first */
    bool inverts;         /* it also writes where each key went, or -1 if it was out of range */
    bool carries_weights; /* it also writes each key's weight, in sorted order */
} Sort;

/* Sums rows into each token's row of the output, in a fixed order. */
typedef struct {
    RowAccess from, to;
    DataType weight_type;
    int picks;   /* rows that a token names by their positions */
    bool listed; /* in their place, a sort has listed its rows, and each comes in slices */
    bool use_residual;
} Combine;
