#include "src/config/format.h"

/* clang-format off */
#define PLAIN     {UNSCALED, .type = TYPE_BF16}
#define FP8(per)  {per, TYPE_F32, .type = TYPE_E4M3}
#define BLOCKS(values, scale, rows, k, global) \
    {PER_BLOCK, TYPE_##scale, rows, k, global, .type = TYPE_##values}

static const ScalingPreset presets[] = {
    [SCALING_NONE]       = {PLAIN, PLAIN, SCALING_NONE},
    [SCALING_TENSOR]     = {FP8(PER_TENSOR), FP8(PER_TENSOR), SCALING_TENSOR},
    [SCALING_ROW]        = {FP8(PER_ROW), FP8(PER_ROW), SCALING_ROW},
    [SCALING_ROW_TENSOR] = {FP8(PER_ROW), FP8(PER_TENSOR), SCALING_ROW},
    [SCALING_TENSOR_ROW] = {FP8(PER_TENSOR), FP8(PER_ROW), SCALING_TENSOR},
    [SCALING_BLOCK128] = {BLOCKS(E4M3, F32, 1, 128, 0), BLOCKS(E4M3, F32, 128, 128, 0), SCALING_BLOCK128},
    [SCALING_MXFP8] = {BLOCKS(E4M3, UE8M0, 1, 32, 0), BLOCKS(E4M3, UE8M0, 1, 32, 0), SCALING_MXFP8},
    [SCALING_MXFP4] = {BLOCKS(E2M1, UE8M0, 1, 32, 0), BLOCKS(E2M1, UE8M0, 1, 32, 0), SCALING_MXFP4},
    [SCALING_NVFP4] = {BLOCKS(E2M1, E4M3, 1, 16, 1), BLOCKS(E2M1, E4M3, 1, 16, 1), SCALING_NVFP4},
    [SCALING_GROUP] = {PLAIN, BLOCKS(INT4, BF16, 1, 128, 0), SCALING_NONE},
};
/* clang-format on */

const ScalingPreset *scaling_preset(Scaling scaling)
{
    return &presets[scaling];
}
