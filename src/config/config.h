/* What the user asked for. Anything unsaid is AUTO, or the field's fixed default. */
#ifndef CONFIG_CONFIG_H
#define CONFIG_CONFIG_H

#include <stdbool.h>

#include "src/base/error.h"
#include "src/base/text.h"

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
    SCALING_BLOCK128,
    SCALING_MXFP8,
    SCALING_MXFP4,
    SCALING_NVFP4,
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

typedef enum {
    FIELD_TARGET,
    FIELD_KIND,
    FIELD_M,
    FIELD_M_END,
    FIELD_N,
    FIELD_K,
    FIELD_BATCH_SIZE,
    FIELD_A_TYPE,
    FIELD_B_TYPE,
    FIELD_C_TYPE,
    FIELD_ACCUM_TYPE,
    FIELD_TRANSPOSE_A,
    FIELD_TRANSPOSE_B,
    FIELD_ALIGNMENT,
    FIELD_A_ALIGNMENT,
    FIELD_B_ALIGNMENT,
    FIELD_C_ALIGNMENT,
    FIELD_EPILOGUE,
    FIELD_GATE_UP_LAYOUT,
    FIELD_SWIGLU_LIMIT,
    FIELD_SWIGLU_ALPHA,
    FIELD_SWIGLU_UP_OFFSET,
    FIELD_USE_BIAS,
    FIELD_USE_RESIDUAL,
    FIELD_USE_ALPHA,
    FIELD_SCALING,
    FIELD_SCALE_LAYOUT,
    FIELD_NUM_EXPERTS,
    FIELD_TOP_K,
    FIELD_ID_TYPE,
    FIELD_USE_EXPERT_MAP,
    FIELD_USE_NORM,
    FIELD_NORM_OFFSET,
    FIELD_WEIGHTS_CONSTANT,
    FIELD_FAST_ACCUM,
    FIELD_ATOMICS,
    FIELD_BATCH_INVARIANT,
    FIELD_MAX_SMS,
    /* From here on, fields choose how the result is computed and never what it is. */
    FIELD_PLANNER,
    FIELD_PRIORITIZE_COMPUTE_OVER_CTAS,
    FIELD_MMA_SHAPE,
    FIELD_BLOCK_TILE_SHAPE,
    FIELD_CTA_GROUP,
    FIELD_CLUSTER_SHAPE,
    FIELD_SWAP_AB,
    FIELD_NUM_CONSUMER,
    FIELD_PARTITIONED_MULTICAST,
    FIELD_NUM_SPLIT_K,
    FIELD_K_GROUP_SIZE,
    FIELD_NUM_PIPELINE_STAGES,
    FIELD_NUM_ACCUM_PIPELINE_STAGES,
    FIELD_NUM_CLC_PIPELINE_STAGES,
    FIELD_RASTER_ORDER,
    FIELD_BLOCK_SWIZZLE_SIZE,
    FIELD_A_SWIZZLE,
    FIELD_B_SWIZZLE,
    FIELD_IS_SMALL_BN,
    FIELD_STORE_PATH,
    FIELD_OUTPUT_TILE_SHAPE,
    FIELD_DEFER_STORES,
    FIELD_UNROLL_STAGES,
    FIELD_CTAS_PER_SM,
    FIELD_PDL_LEVEL,
    FIELD_NUM_PREFETCH_TILES,
    FIELD_RELEASE_LEAD,
    FIELD_EVICT_WEIGHTS,
    FIELD_COUNT,
    FIELD_FIRST_CHOICE = FIELD_PLANNER,
} Field;

enum { NOT_GIVEN = 0, GIVEN_AS_WORD = -1 };

/* Plain data: copy it freely. Each member is the key of the same name. */
struct sm100emit_config {
    int target, kind;
    int m, m_end, n, k, batch_size;
    int a_type, b_type, c_type, accum_type;
    int transpose_a, transpose_b;
    int alignment, a_alignment, b_alignment, c_alignment;

    int epilogue, gate_up_layout;
    float swiglu_limit, swiglu_alpha, swiglu_up_offset;
    int use_bias, use_residual, use_alpha;
    int scaling, scale_layout;

    int num_experts, top_k, id_type, use_expert_map;
    int use_norm;
    float norm_offset;

    int weights_constant, fast_accum, atomics, batch_invariant, max_sms;

    int planner, prioritize_compute_over_ctas;
    Shape mma_shape, block_tile_shape;
    int cta_group;
    Shape cluster_shape;
    int swap_ab, num_consumer, partitioned_multicast;
    int num_split_k, k_group_size;
    int num_pipeline_stages, num_accum_pipeline_stages, num_clc_pipeline_stages;
    int raster_order, block_swizzle_size;
    int a_swizzle, b_swizzle, is_small_bn;
    int store_path;
    Shape output_tile_shape;
    int defer_stores, unroll_stages, ctas_per_sm;
    int pdl_level, num_prefetch_tiles, release_lead, evict_weights;

    /* Where each field was said, for messages: a line of `source`, or one of the two above. */
    int line[FIELD_COUNT];
    char source[128];
};
typedef struct sm100emit_config Config;

/* A config that says nothing. */
void config_init(Config *config);

/* Adds a file's settings, or one `key=value` word, which overrides the file. */
Status config_read(Config *config, const char *text, size_t length, const char *source, Error *err);
Status config_read_word(Config *config, const char *word, Error *err);

/* Writes each field that is not as config_init leaves it. `comments` is by Field, or NULL. */
void config_write(const Config *config, const char *const *comments, Text *out);

/* Of the values alone, not of where they were said. */
uint64_t config_hash(const Config *config);

/* Whether the field is other than config_init leaves it. */
bool config_is_set(const Config *config, Field field);
void config_copy_field(Config *to, const Config *from, Field field);

const char *config_key(Field field);
const char *config_word(Field field, int value); /* config_word(FIELD_A_TYPE, TYPE_F16) is "f16" */

/* Fails with SM100EMIT_ECONFIG and "source:line: key: " before the message. */
PRINTF_LIKE(4)
Status config_refuse(const Config *config, Field field, Error *err, const char *format, ...);

static inline int type_bits(DataType type)
{
    static const int bits[] = {[TYPE_BF16] = 16, [TYPE_F16] = 16, [TYPE_F32] = 32,
                               [TYPE_E4M3] = 8,  [TYPE_E5M2] = 8, [TYPE_E2M1] = 4,
                               [TYPE_UE8M0] = 8, [TYPE_I32] = 32, [TYPE_I64] = 64};
    return bits[type];
}

static inline const char *type_name(DataType type)
{
    return config_word(FIELD_A_TYPE, (int)type);
}

static inline bool epilogue_is_gated(Epilogue epilogue)
{
    return epilogue >= EPILOGUE_SWIGLU && epilogue <= EPILOGUE_SWIGLU_CLAMPED;
}

#endif
