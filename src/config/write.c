#include "src/config/write.h"
#include "src/config/value.h"

enum { KEY_WIDTH = 25, VALUE_WIDTH = 14 };

static void write_shape(const Shape *shape, int sides, const char *separator, Text *out)
{
    text_printf(out, "%d%s%d", shape->m, separator, shape->n);
    if (sides == 3)
        text_printf(out, "%s%d", separator, shape->k);
}

void config_write_value(const Config *config, Field field, Text *out)
{
    const Domain *domain = &field_info[field].domain;
    const void *value = FIELD_IN(config, field);
    if (field_is_auto(config, field))
        text_add(out, "auto");
    else if (domain->form == FORM_WORD)
        text_add(out, config_word(field, *(const int *)value));
    else if (domain->form == FORM_INTEGER)
        text_int(out, *(const int *)value);
    else if (domain->form == FORM_REAL)
        value_write_real(*(const float *)value, out);
    else
        write_shape(value, domain->max, "x", out);
}

void config_write(const Config *config, const char *const *comments, Text *out)
{
    text_add(out, "");
    for (Field field = 0; field < FIELD_COUNT; field++) {
        if (!config_says(config, field))
            continue;
        text_printf(out, "%-*s = ", comments ? KEY_WIDTH : 0, config_key(field));
        size_t start = out->length;
        config_write_value(config, field, out);
        int padding = MAX(VALUE_WIDTH - (int)(out->length - start), 0);
        if (comments && comments[field])
            text_printf(out, "%*s # %s", padding, "", comments[field]);
        text_add(out, "\n");
    }
}

static bool is_json_literal(const char *word)
{
    return (*word >= '0' && *word <= '9') || !strcmp(word, "true") || !strcmp(word, "false");
}

static void write_json_value(const Config *config, Field field, Text *out)
{
    const Domain *domain = &field_info[field].domain;
    const int *value = FIELD_IN(config, field);
    if (field_is_auto(config, field)) {
        text_add(out, "null");
    } else if (domain->form == FORM_SHAPE) {
        text_add(out, "[");
        write_shape(FIELD_IN(config, field), domain->max, ", ", out);
        text_add(out, "]");
    } else if (domain->form == FORM_WORD && !is_json_literal(config_word(field, *value))) {
        text_json_string(out, config_word(field, *value));
    } else {
        config_write_value(config, field, out);
    }
}

void config_write_json(const Config *config, Text *out)
{
    for (Field field = 0; field < FIELD_COUNT; field++) {
        text_printf(out, "%s\"%s\": ", field ? ", " : "{", config_key(field));
        write_json_value(config, field, out);
    }
    text_add(out, "}");
}
