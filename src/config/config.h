/* What the user asked for. Anything unsaid is AUTO, or the field's fixed default. */
#pragma once

#include "src/base/error.h"
#include "src/config/fields.h"
#include "src/config/format.h"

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

/* Gives the unsaid types, epilogue and layouts their defaults. */
void config_fill_defaults(Config *config);

/* Values of this type, scaled as the config's `scaling` has A, or B. */
Format config_format(const Config *config, bool as_b, DataType type);

/* Of the keys that are set and their values, not of where they were said. */
uint64_t config_hash(const Config *config);

/* Whether the field is other than config_init leaves it. */
bool config_is_set(const Config *config, Field field);
/* The same, but a target also counts if it was named: elsewhere the default is another. */
bool config_says(const Config *config, Field field);
bool config_same_field(const Config *a, const Config *b, Field field);
void config_copy_field(Config *to, const Config *from, Field field);
void config_unset(Config *config, Field field);

/* Fails with SM100EMIT_ECONFIG and "source:line: key: " before the message. */
PRINTF_LIKE(4)
Status config_refuse(const Config *config, Field field, Error *err, const char *format, ...);

/* config_refuse for any line, and any key or none. */
Status config_refuse_at(const Config *config, int line, const char *key, const char *cause,
                        Error *err);

/* Whether it is `rowwise` to or from bf12. */
static inline bool config_is_packing(const Config *config)
{
    return config->kind == KIND_ROWWISE &&
           (config->a_type == TYPE_BF12 || config->c_type == TYPE_BF12);
}
