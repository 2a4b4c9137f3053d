#include "src/config/field.h"

#include <limits.h>

/* clang-format off */
static const Word booleans[] = {
    {"false", false}, {"true", true}, {"no", false}, {"yes", true}, {"off", false}, {"on", true},
    {"0", false}, {"1", true}, {0}};
static const Word targets[] = {
    {"sm_100a", TARGET_SM100A}, {"sm_100f", TARGET_SM100F}, {"sm_103a", TARGET_SM103A},
    {"sm_90a", TARGET_SM90A}, {"sm_80", TARGET_SM80}, {"sm_86", TARGET_SM86},
    {"sm_89", TARGET_SM89}, {"sm_120", TARGET_SM120}, {"sm_121", TARGET_SM121},
    {"native", TARGET_NATIVE}, {0}};
static const Word kinds[] = {
    {"gemm", KIND_GEMM}, {"grouped", KIND_GROUPED}, {"flatmm_sn", KIND_FLATMM_SN},
    {"moe", KIND_MOE}, {"mlp", KIND_MLP}, {"rowwise", KIND_ROWWISE}, {0}};
static const Word types[] = {
    {"bf16", TYPE_BF16}, {"bfloat16", TYPE_BF16}, {"bf16_t", TYPE_BF16},
    {"f16", TYPE_F16}, {"float16", TYPE_F16}, {"fp16", TYPE_F16}, {"fp16_t", TYPE_F16},
    {"half", TYPE_F16},
    {"f32", TYPE_F32}, {"float32", TYPE_F32}, {"fp32", TYPE_F32},
    {"e4m3", TYPE_E4M3}, {"float8_e4m3fn", TYPE_E4M3},
    {"e5m2", TYPE_E5M2}, {"float8_e5m2", TYPE_E5M2},
    {"e2m1", TYPE_E2M1}, {"float4_e2m1fn", TYPE_E2M1}, {"float4_e2m1fn_x2", TYPE_E2M1},
    {"int4", TYPE_INT4}, {"int8", TYPE_INT8}, {"bf12", TYPE_BF12}, {"ue8m0", TYPE_UE8M0},
    {"i32", TYPE_I32}, {"int32", TYPE_I32}, {"i64", TYPE_I64}, {"int64", TYPE_I64}, {0}};
static const Word epilogues[] = {
    {"none", EPILOGUE_NONE}, {"swiglu", EPILOGUE_SWIGLU}, {"geglu", EPILOGUE_GEGLU},
    {"geglu_tanh", EPILOGUE_GEGLU_TANH}, {"swiglu_clamped", EPILOGUE_SWIGLU_CLAMPED},
    {"silu", EPILOGUE_SILU}, {"gelu", EPILOGUE_GELU}, {"gelu_tanh", EPILOGUE_GELU_TANH},
    {"relu", EPILOGUE_RELU}, {0}};
static const Word gate_up_layouts[] = {
    {"pairs", LAYOUT_PAIRS}, {"blocks8", LAYOUT_BLOCKS8}, {"halves", LAYOUT_HALVES}, {0}};
static const Word scalings[] = {
    {"none", SCALING_NONE}, {"tensor", SCALING_TENSOR}, {"row", SCALING_ROW},
    {"row_tensor", SCALING_ROW_TENSOR}, {"tensor_row", SCALING_TENSOR_ROW},
    {"block128", SCALING_BLOCK128}, {"mxfp8", SCALING_MXFP8}, {"mxfp4", SCALING_MXFP4},
    {"nvfp4", SCALING_NVFP4}, {"group", SCALING_GROUP}, {0}};
static const Word scale_layouts[] = {{"strided", SCALES_STRIDED}, {"tiled", SCALES_TILED}, {0}};
static const Word planners[] = {
    {"cost_model", PLANNER_COST_MODEL}, {"swapAB_smallM", PLANNER_SMALL_M}, {0}};
static const Word raster_orders[] = {
    {"AlongM", RASTER_ALONG_M}, {"AlongN", RASTER_ALONG_N},
    {"1", RASTER_ALONG_M}, {"0", RASTER_ALONG_N}, {0}};
static const Word store_paths[] = {{"tma", STORE_TMA}, {"register", STORE_REGISTER}, {0}};
static const Word pdl_levels[] = {
    {"off", PDL_OFF}, {"overlap_at_end", PDL_AT_END}, {"overlap_at_beginning", PDL_AT_BEGINNING},
    {"no_wait_overlap_at_end", PDL_NO_WAIT_AT_END}, {"on", PDL_AT_END},
    {"0", PDL_OFF}, {"1", PDL_AT_END}, {"2", PDL_AT_BEGINNING}, {"3", PDL_NO_WAIT_AT_END}, {0}};
static const Word cuda_versions[] = {
    {"12.0", 120}, {"12.1", 121}, {"12.2", 122}, {"12.3", 123}, {"12.4", 124}, {"12.5", 125},
    {"12.6", 126}, {"12.8", 128}, {"12.9", 129}, {"13.0", 130}, {"12", 120}, {"13", 130}, {0}};
static const Word alignments[] = {{"1", 1}, {"2", 2}, {"4", 4}, {"8", 8}, {"16", 16}, {0}};
static const Word block_swizzles[] = {{"0", 0}, {"1", 1}, {"2", 2}, {"4", 4}, {"8", 8}, {0}};
static const Word swizzles[] = {
    {"32", 32}, {"64", 64}, {"128", 128}, {"32B", 32}, {"64B", 64}, {"128B", 128},
    {"SWIZZLE_32B", 32}, {"SWIZZLE_64B", 64}, {"SWIZZLE_128B", 128}, {0}};

#define WORDS(list)      {FORM_WORD, .words = (list)}
#define BOOLEAN          WORDS(booleans)
#define TYPES(set)       {FORM_WORD, .words = types, .only = (set)}
#define TYPE(name)       (1U << TYPE_##name)
#define INPUT_TYPES      (TYPE(BF16) | TYPE(F16) | TYPE(E4M3) | TYPE(E5M2) | TYPE(E2M1))
#define WEIGHT_TYPES     (INPUT_TYPES | TYPE(INT4) | TYPE(INT8))
#define FLOAT_TYPES      (TYPE(BF16) | TYPE(F16) | TYPE(F32))
#define RANGE(low, high) {FORM_INTEGER, .min = (low), .max = (high)}
#define SIZES            RANGE(0, 1 << 30)
#define COUNT_OR_AUTO    {FORM_INTEGER, .min = 0, .max = 64, .zero_is_auto = true}
#define REAL             {.form = FORM_REAL}
#define POSITIVE_REAL    {FORM_REAL, .positive = true}
#define SIDES(low, high) {FORM_SHAPE, .min = (low), .max = (high)}
#define AUTO_SHAPE       {AUTO, AUTO, AUTO}

enum {
    GEMM = 1 << KIND_GEMM, GROUPED = 1 << KIND_GROUPED, MLP = 1 << KIND_MLP, MOE = 1 << KIND_MOE,
    ROWWISE = 1 << KIND_ROWWISE, ROUTED = MOE | 1 << KIND_FLATMM_SN,
    TILED = GEMM | GROUPED | MLP | MOE, MULTIPLYING = TILED | ROUTED, EVERY = MULTIPLYING | ROWWISE,
    SM80 = 1 << FAMILY_SM80, SM90 = 1 << FAMILY_SM90, SM100 = 1 << FAMILY_SM100, ANY = ~0
};
/* clang-format on */

#define PLACE(type, member) #member, offsetof(Config, member), sizeof(type)
#define RESULT(name, type, member, unsaid, ...) {GROUP_RESULT, PLACE(type, member), __VA_ARGS__},
#define PROMISE(name, type, member, unsaid, ...) {GROUP_PROMISE, PLACE(type, member), __VA_ARGS__},
#define CHOICE(name, type, member, unsaid, ...) {GROUP_CHOICE, PLACE(type, member), __VA_ARGS__},
#define UNSAID(name, type, member, unsaid, ...) .member = unsaid,

const FieldInfo field_info[FIELD_COUNT] = {RESULT_FIELDS(RESULT) PROMISE_FIELDS(PROMISE)
                                               CHOICE_FIELDS(CHOICE)};
const Config config_unsaid = {CONFIG_FIELDS(UNSAID)};

const Alias field_aliases[] = {
    {"M", FIELD_M, ALIAS_PREFERRED, 0},
    {"M_end", FIELD_M_END, ALIAS_PREFERRED, 0},
    {"N", FIELD_N, ALIAS_PREFERRED, 0},
    {"K", FIELD_K, ALIAS_PREFERRED, 0},
    {"swapAB", FIELD_SWAP_AB, ALIAS_PREFERRED, 0},
    {"AB_swapped", FIELD_SWAP_AB, ALIAS_SAME, 0},
    {"rasterize_order", FIELD_RASTER_ORDER, ALIAS_SAME, 0},
    {"num_k_partitions", FIELD_NUM_SPLIT_K, ALIAS_SAME, 0},
    {"BDataType", FIELD_B_TYPE, ALIAS_SAME, 0},
    {"ODataType", FIELD_C_TYPE, ALIAS_SAME, 0},
    {"Block_M", FIELD_BLOCK_TILE_SHAPE, ALIAS_SIDE, 0},
    {"Block_N", FIELD_BLOCK_TILE_SHAPE, ALIAS_SIDE, 1},
    {"Block_K", FIELD_BLOCK_TILE_SHAPE, ALIAS_SIDE, 2},
    {"register_swiglu", FIELD_STORE_PATH, ALIAS_REGISTER_SWIGLU, 0},
};
const int field_alias_count = COUNT_OF(field_aliases);

const char *config_key(Field field)
{
    for (const Alias *alias = field_aliases; alias < field_aliases + field_alias_count; alias++)
        if (alias->field == field && alias->meaning == ALIAS_PREFERRED)
            return alias->key;
    return field_info[field].member;
}

static const Word *first_word_for(const Word *words, int value)
{
    for (const Word *word = words; word && word->text; word++)
        if (word->value == value)
            return word;
    return NULL;
}

const char *config_word(Field field, int value)
{
    const Word *word = first_word_for(field_info[field].domain.words, value);
    return word ? word->text : value == AUTO ? "auto" : "?";
}

bool field_is_auto(const Config *config, Field field)
{
    return field_info[field].domain.form != FORM_REAL && *(int *)FIELD_IN(config, field) == AUTO;
}

bool domain_allows(const Domain *domain, const Word *word)
{
    return !domain->only || (domain->only >> word->value & 1);
}

static void describe_words(const Domain *domain, Text *out)
{
    const char *held = NULL, *separator = "";
    for (const Word *word = domain->words; word->text; word++) {
        if (!domain_allows(domain, word) || word != first_word_for(domain->words, word->value))
            continue;
        if (held) {
            text_printf(out, "%s%s", separator, held);
            separator = ", ";
        }
        held = word->text;
    }
    text_printf(out, "%s%s", *separator ? " or " : "", held ? held : "");
}

void domain_describe(const Domain *domain, Text *out)
{
    switch (domain->form) {
    case FORM_WORD:
        describe_words(domain, out);
        break;
    case FORM_INTEGER:
        text_printf(out, "%d %s %d%s", domain->min + domain->zero_is_auto,
                    domain->max == domain->min + 1 ? "or" : "to", domain->max,
                    domain->zero_is_auto ? ", or 0 for automatic" : "");
        break;
    case FORM_REAL:
        text_add(out, domain->positive ? "a positive number" : "a number");
        break;
    case FORM_SHAPE:
        text_printf(out, "%s with sides of 1 to %d", domain->max == 2 ? "MxN" : "MxNxK", MAX_SIDE);
        break;
    }
}
