#include "src/plan/spec/mma.h"
#include "src/base/math.h"

enum { BF16 = 1 << TYPE_BF16, F16 = 1 << TYPE_F16, FP4 = 1 << TYPE_E2M1 };
enum { FP8 = 1 << TYPE_E4M3 | 1 << TYPE_E5M2 };

/* clang-format off */
static const MmaOp instructions[] = {
    {FAMILY_SM80,  0,       BF16, BF16, 16,  16, true,  NO_DESCRIPTORS, .kind = NULL},
    {FAMILY_SM80,  0,       F16,  F16,  16,  16, true,  NO_DESCRIPTORS, .kind = NULL},
    {FAMILY_SM80,  HAS_FP8, FP8,  FP8,  32,  16, false, NO_DESCRIPTORS, .ptx_version = 84},
    {FAMILY_SM90,  0,       BF16, BF16, 16,  64, true,  0, .kind = NULL},
    {FAMILY_SM90,  0,       F16,  F16,  16,  64, true,  0, .kind = NULL},
    {FAMILY_SM90,  HAS_FP8, FP8,  FP8,  32,  64, false, 0, .kind = NULL},
    {FAMILY_SM100, 0,       BF16, BF16, 16, 128, true,  1, .kind = "f16"},
    {FAMILY_SM100, 0,       F16,  F16,  16, 128, true,  1, .kind = "f16"},
    {FAMILY_SM100, HAS_FP8, FP8,  FP8,  32, 128, true,  1, .kind = "f8f6f4"},
    {FAMILY_SM100, HAS_FP8, FP8,  FP8,  32, 128, true,  1, "mxf8f6f4", 87, 32, TYPE_UE8M0},
    {FAMILY_SM100, HAS_FP4, FP4,  FP4,  64, 128, false, 1, "mxf4",     87, 32, TYPE_UE8M0},
    {FAMILY_SM100, HAS_FP4, FP4,  FP4,  64, 128, false, 1, "mxf4nvf4", 87, 16, TYPE_E4M3},
};
/* clang-format on */

static bool takes(const MmaOp *op, unsigned types, Format f)
{
    bool same_scales = op->scale_block == f.block_k && op->scale_type == f.scale_type;
    return types >> f.type & 1 && (is_microscaled(f) ? same_scales : !op->scale_block);
}

const MmaOp *mma_for(const TargetInfo *target, Format a, Format b)
{
    b = b.widened ? a : b;
    for (const MmaOp *op = instructions; op < instructions + COUNT_OF(instructions); op++)
        if (takes(op, op->a_types, a) && takes(op, op->b_types, b) &&
            (!target || (op->family == target->family && !(op->needs & ~target->features))))
            return op;
    return NULL;
}

void fill_defaults_for_target(Config *config)
{
    config_fill_defaults(config);
    bool quantizes = (config->kind == KIND_MLP || config->kind == KIND_MOE) &&
                     config->scaling != SCALING_NONE && config->weight_only == AUTO;
    if (quantizes && config->target != TARGET_NATIVE &&
        !mma_for(target_info(config->target),
                 config_format(config, false, scaling_preset(config->scaling)->a.type),
                 config_format(config, true, scaling_preset(config->scaling)->b.type)))
        config->weight_only = true;
}
