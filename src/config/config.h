/* What the user asked for. Anything unsaid is AUTO, or the field's fixed default. */
#ifndef CONFIG_CONFIG_H
#define CONFIG_CONFIG_H

#include <stdbool.h>

#include "src/base/error.h"
#include "src/base/text.h"
#include "src/config/fields.h"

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

#define FIELD_ENUMERATOR(name, ...) FIELD_##name,
#define FIELD_MEMBER(name, type, member, ...) type member;

typedef enum { CONFIG_FIELDS(FIELD_ENUMERATOR) FIELD_COUNT } Field;

enum { NOT_GIVEN = 0, GIVEN_AS_WORD = -1 };

/* Plain data: copy it freely. Each member is the key of the same name. */
struct sm100emit_config {
    CONFIG_FIELDS(FIELD_MEMBER)

    /* Where each field was said, for messages: a line of `source`, or one of the two above. */
    int line[FIELD_COUNT];
    char source[128];
};
typedef struct sm100emit_config Config;

/* A config that says nothing. */
void config_init(Config *config);

/*
 * Adds a file's settings, or `key=value` words. Each call overrides the earlier ones, but within
 * a call no key may come twice. On failure the config is as it was.
 */
Status config_read(Config *config, const char *text, size_t length, const char *source, Error *err);
Status config_read_word(Config *config, const char *word, Error *err);
Status config_read_words(Config *config, const char *const *words, int count, Error *err);

/*
 * Writes each field that is not as config_init leaves it, and a target that was named.
 * `comments` is by Field, or NULL.
 */
void config_write(const Config *config, const char *const *comments, Text *out);
void config_write_value(const Config *config, Field field, Text *out);

/* One object that holds every key; AUTO is null. */
void config_write_json(const Config *config, Text *out);

/* Gives the unsaid types, epilogue and layouts their defaults. */
void config_fill_defaults(Config *config);

/* Of the keys that are set and their values, not of where they were said. */
uint64_t config_hash(const Config *config);

/* Whether the field is other than config_init leaves it. */
bool config_is_set(const Config *config, Field field);
/* The same, but a target also counts if it was named: elsewhere the default is another. */
bool config_says(const Config *config, Field field);
bool config_same_field(const Config *a, const Config *b, Field field);
void config_copy_field(Config *to, const Config *from, Field field);
void config_unset(Config *config, Field field);

const char *config_key(Field field);
const char *config_word(Field field, int value); /* config_word(FIELD_A_TYPE, TYPE_F16) is "f16" */

/* Fails with SM100EMIT_ECONFIG and "source:line: key: " before the message. */
PRINTF_LIKE(4)
Status config_refuse(const Config *config, Field field, Error *err, const char *format, ...);

static inline int type_bits(DataType type)
{
    static const int bits[] = {
        [TYPE_BF16] = 16, [TYPE_F16] = 16,  [TYPE_F32] = 32, [TYPE_E4M3] = 8, [TYPE_E5M2] = 8,
        [TYPE_E2M1] = 4,  [TYPE_UE8M0] = 8, [TYPE_I32] = 32, [TYPE_I64] = 64};
    return bits[type];
}

static inline const char *type_name(DataType type)
{
    return config_word(FIELD_A_TYPE, (int)type);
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

#endif
