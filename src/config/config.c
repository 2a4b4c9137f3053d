#include "src/config/config.h"

#include <stdarg.h>
#include <stdio.h>

#include "src/base/hash.h"
#include "src/config/field.h"

void config_init(Config *config)
{
    *config = config_unsaid;
}

/* In a layer A is always 16-bit, and so says nothing. */
static bool implies_weight_only(const Config *c)
{
    bool has_narrow_b =
        c->scaling != SCALING_NONE || (c->b_type != AUTO && type_bits(c->b_type) < 16);
    bool has_wide_a = c->a_type != AUTO && type_bits(c->a_type) == 16;
    if (!(field_info[FIELD_WEIGHT_ONLY].kinds >> c->kind & 1))
        return false;
    return c->scaling == SCALING_GROUP || type_is_integer_code(c->b_type) ||
           c->b_type == TYPE_BF12 ||
           (has_narrow_b && (kind_is_one_gemm(c->kind) ? has_wide_a : c->scaling == SCALING_NONE));
}

static void fill_weight_only_defaults(Config *config)
{
    const Format *usual = &scaling_preset(config->scaling)->b;
    bool halves = config->scale_type == TYPE_F16 || config->c_type == TYPE_F16;
    if (config->a_type == AUTO)
        config->a_type = halves ? TYPE_F16 : TYPE_BF16;
    if (config->b_type == AUTO)
        config->b_type = (int)usual->type;
    if (config->scaling == SCALING_GROUP && config->group_size == AUTO)
        config->group_size = usual->block_k;
    if (config->scaling == SCALING_GROUP && config->scale_type == AUTO)
        config->scale_type = config->a_type == TYPE_F16 ? TYPE_F16 : TYPE_BF16;
}

void config_fill_defaults(Config *config)
{
    if (config->weight_only == AUTO && implies_weight_only(config))
        config->weight_only = true;
    if (config->weight_only == true)
        fill_weight_only_defaults(config);
    bool has_mlp = config->kind == KIND_MOE || config->kind == KIND_MLP;
    int usual_type = (int)scaling_preset(config->scaling)->a.type;
    /* These kinds take 16-bit rows and quantize them themselves. */
    bool quantizes = (has_mlp || config->kind == KIND_ROWWISE) && config->scaling != SCALING_NONE;
    int *codes = has_mlp ? &config->b_type : &config->c_type;
    if (quantizes && *codes == AUTO)
        *codes = usual_type;
    if (config->a_type == AUTO && (has_mlp || config->kind == KIND_ROWWISE)) {
        bool halves = config->b_type == TYPE_F16 || config->c_type == TYPE_F16;
        config->a_type = halves ? TYPE_F16 : TYPE_BF16;
    }
    if (config->a_type == AUTO)
        config->a_type = config->b_type == AUTO ? usual_type : config->b_type;
    if (config->b_type == AUTO)
        config->b_type = config->a_type;
    if (config->c_type == AUTO)
        config->c_type = config->a_type == TYPE_F16 ? TYPE_F16 : TYPE_BF16;
    if (config->epilogue == AUTO)
        config->epilogue = has_mlp ? EPILOGUE_SWIGLU : EPILOGUE_NONE;
    if (config->gate_up_layout == AUTO)
        config->gate_up_layout = LAYOUT_PAIRS;
    if (config->bias_layout == AUTO && config->use_bias)
        config->bias_layout = config->gate_up_layout;
}

Format config_format(const Config *config, bool as_b, DataType type)
{
    bool weight_only = config->weight_only == true;
    const ScalingPreset *preset =
        scaling_preset(weight_only && !as_b ? SCALING_NONE : config->scaling);
    Format format = as_b ? preset->b : preset->a;
    format.type = type;
    format.tiled = config->scale_layout == SCALES_TILED;
    format.widened = weight_only && as_b;
    if (format.widened && config->scaling == SCALING_GROUP) {
        format.block_k = config->group_size;
        format.scale_type = config->scale_type;
    }
    format.has_zero_points = format.widened && config->use_zero_points;
    format.shuffled = format.widened && config->shuffled_codes;
    return format;
}

/* Words, and not their numbers, so that neither a new key nor a new word changes any hash. */
uint64_t config_hash(const Config *config)
{
    uint64_t hash = 0;
    for (Field field = 0; field < FIELD_COUNT; field++) {
        const FieldInfo *info = &field_info[field];
        const void *value = FIELD_IN(config, field);
        if (!config_is_set(config, field))
            continue;
        hash = hash_string(info->member, hash);
        hash = info->domain.words ? hash_string(config_word(field, *(const int *)value), hash)
                                  : hash_bytes(value, info->size, hash);
    }
    return hash;
}

bool config_same_field(const Config *a, const Config *b, Field field)
{
    return !memcmp(FIELD_IN(a, field), FIELD_IN(b, field), field_info[field].size) ||
           (field_is_auto(a, field) && field_is_auto(b, field));
}

bool config_is_set(const Config *config, Field field)
{
    return !config_same_field(config, &config_unsaid, field);
}

bool config_says(const Config *config, Field field)
{
    return config_is_set(config, field) ||
           (field == FIELD_TARGET && config->line[field] != NOT_GIVEN);
}

/* A line number means nothing beside another file's name, so it does not carry over. */
void config_copy_field(Config *to, const Config *from, Field field)
{
    memmove(FIELD_IN(to, field), FIELD_IN(from, field), field_info[field].size);
    bool other_file = from->line[field] > 0 && strcmp(to->source, from->source) != 0;
    to->line[field] = other_file ? GIVEN_AS_WORD : from->line[field];
}

void config_unset(Config *config, Field field)
{
    config_copy_field(config, &config_unsaid, field);
}

Status config_refuse(const Config *config, Field field, Error *err, const char *format, ...)
{
    if (!err)
        return SM100EMIT_ECONFIG;
    char cause[sizeof err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    return config_refuse_at(config, config->line[field], config_key(field), cause, err);
}

Status config_refuse_at(const Config *config, int line, const char *key, const char *cause,
                        Error *err)
{
    char place[sizeof config->source + 16] = "";
    if (line > 0)
        snprintf(place, sizeof place, "%s:%d: ", config->source, line);
    else if (line == NOT_GIVEN && config->source[0])
        snprintf(place, sizeof place, "%s: ", config->source);
    fail(err, SM100EMIT_ECONFIG, "%s%s%s%s", place, key ? key : "", key ? ": " : "", cause);
    if (err && line > 0)
        err->line = line;
    return SM100EMIT_ECONFIG;
}
