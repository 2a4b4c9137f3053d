/* The values that keys take. Their order means nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { AUTO = -1 };

typedef enum {
    TARGET_SM100A,
    TARGET_SM100F,
    TARGET_SM103A,
    TARGET_SM90A,
    TARGET_SM80,
    TARGET_SM86,
    TARGET_SM89,
    TARGET_SM120,
    TARGET_SM121,
    TARGET_NATIVE,
} Target;

/* Which main loop a target runs: mma.sync, wgmma or tcgen05. */
typedef enum { FAMILY_SM80, FAMILY_SM90, FAMILY_SM100 } Family;

typedef enum { KIND_GEMM, KIND_GROUPED, KIND_FLATMM_SN, KIND_MOE, KIND_MLP, KIND_ROWWISE } Kind;

typedef enum {
    TYPE_BF16,
    TYPE_F16,
    TYPE_F32,
    TYPE_E4M3,
    TYPE_E5M2,
    TYPE_E2M1,
    TYPE_UE8M0,
    TYPE_I32,
    TYPE_I64,
    TYPE_INT4, /* unsigned codes, from which a zero point is taken */
    TYPE_INT8,
    TYPE_BF12, /* counted in bytes, of which stored_length says how many a row has */
} DataType;

typedef enum {
    EPILOGUE_NONE,
    EPILOGUE_SWIGLU,
    EPILOGUE_GEGLU,
    EPILOGUE_GEGLU_TANH,
    EPILOGUE_SWIGLU_CLAMPED,
    EPILOGUE_SILU,
    EPILOGUE_GELU,
    EPILOGUE_GELU_TANH,
    EPILOGUE_RELU,
} Epilogue;

typedef enum {
    SCALING_NONE,
    SCALING_TENSOR,
    SCALING_ROW,
    SCALING_ROW_TENSOR,
    SCALING_TENSOR_ROW,
    SCALING_BLOCK128,
    SCALING_MXFP8,
    SCALING_MXFP4,
    SCALING_NVFP4,
    SCALING_GROUP,
} Scaling;

typedef enum { LAYOUT_PAIRS, LAYOUT_BLOCKS8, LAYOUT_HALVES } GateUpLayout;
typedef enum { SCALES_STRIDED, SCALES_TILED } ScaleLayout;
typedef enum { STORE_TMA, STORE_REGISTER } StorePath;
typedef enum { RASTER_ALONG_N, RASTER_ALONG_M } RasterOrder;
typedef enum { PDL_OFF, PDL_AT_END, PDL_AT_BEGINNING, PDL_NO_WAIT_AT_END } PdlLevel;
typedef enum { PLANNER_COST_MODEL, PLANNER_SMALL_M } Planner;

/* Unsaid, `m` is AUTO. A shape of two sides leaves `k` at 1. */
typedef struct {
    int m, n, k;
} Shape;

static inline int type_bits(DataType type)
{
    static const int bits[] = {
        [TYPE_BF16] = 16, [TYPE_F16] = 16, [TYPE_F32] = 32,  [TYPE_E4M3] = 8,
        [TYPE_E5M2] = 8,  [TYPE_E2M1] = 4, [TYPE_UE8M0] = 8, [TYPE_I32] = 32,
        [TYPE_I64] = 64,  [TYPE_INT4] = 4, [TYPE_INT8] = 8,  [TYPE_BF12] = 8};
    return bits[type];
}

enum { BF12_RUN = 32, BF12_RUN_BYTES = 48 };

/* The elements in memory of a row with so many values. */
static inline int64_t stored_length(DataType type, int64_t values)
{
    return type == TYPE_BF12 ? (values + BF12_RUN - 1) / BF12_RUN * BF12_RUN_BYTES : values;
}

static inline bool type_is_integer_code(DataType type)
{
    return type == TYPE_INT4 || type == TYPE_INT8;
}

static inline bool epilogue_is_gated(Epilogue epilogue)
{
    return epilogue == EPILOGUE_SWIGLU || epilogue == EPILOGUE_SWIGLU_CLAMPED ||
           epilogue == EPILOGUE_GEGLU || epilogue == EPILOGUE_GEGLU_TANH;
}

/* The other kinds are layers of several kernels. */
static inline bool kind_is_one_gemm(Kind kind)
{
    return kind == KIND_GEMM || kind == KIND_GROUPED;
}
