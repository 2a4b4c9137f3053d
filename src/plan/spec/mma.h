/* The tensor cores' instructions. */
#pragma once

#include "src/config/config.h"
#include "src/plan/spec/target.h"

enum { MMAS_A_K_TILE = 4, NO_DESCRIPTORS = -1 };
enum { K_TILE_BYTES = 128 }; /* of a row: what the cost models count in */

typedef struct {
    Family family;
    unsigned needs;            /* of the target's features */
    unsigned a_types, b_types; /* a bit for each */
    int k, most_rows;          /* in one CTA */
    bool transposes;           /* an operand may be other than K-major */
    int descriptor_version;    /* through which it reads shared memory */
    const char *kind;          /* of tcgen05.mma */
    int ptx_version;           /* if later than its targets' */
    int scale_block;           /* of the scales that it applies itself, if any */
    DataType scale_type;
} MmaOp;

/* NULL if there is none. Without a target, any will do. */
const MmaOp *mma_for(const TargetInfo *target, Format a, Format b);

/* As config_fill_defaults, but a layer that the target cannot multiply quantized is weight_only. */
void fill_defaults_for_target(Config *config);
