/* How a tensor's numbers are stored. Each value of `scaling` is a preset for A's and B's. */
#pragma once

#include "src/config/types.h"

typedef struct {
    enum { UNSCALED, PER_TENSOR, PER_ROW, PER_BLOCK } scales;
    DataType scale_type;
    int block_rows, block_k; /* that share a scale, if PER_BLOCK */
    bool has_global;         /* an optional fp32 factor on all the scales */
    bool tiled;              /* the scales lie in 512-byte tiles */
    DataType type;
    /* Weights that registers scale and widen to 16 bits. Their global factor is one for each row.
     */
    bool widened;
    bool has_zero_points, shuffled;
} Format;

/* The formats' types are the defaults. */
typedef struct {
    Format a, b;
    Scaling of_a; /* the preset that scales both as this one does A */
} ScalingPreset;

const ScalingPreset *scaling_preset(Scaling scaling);

/* Block scales of one byte, which the MMA itself applies. */
static inline bool is_microscaled(Format f)
{
    return f.scales == PER_BLOCK && f.scale_type != TYPE_F32 && !f.widened;
}

/* Block scales that registers apply, to each K tile's partial accumulators. */
static inline bool has_f32_blocks(Format f)
{
    return f.scales == PER_BLOCK && f.scale_type == TYPE_F32 && !f.widened;
}

/* Block scales that go into the weights as they are widened. */
static inline bool widens_with_scales(Format f)
{
    return f.scales == PER_BLOCK && f.widened;
}
