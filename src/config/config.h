/* What the user asked for. Anything unsaid is AUTO, or the field's fixed default. */
#ifndef CONFIG_CONFIG_H
#define CONFIG_CONFIG_H

#include "src/base/error.h"
#include "src/base/text.h"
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

const char *config_key(Field field);
const char *config_word(Field field, int value); /* config_word(FIELD_A_TYPE, TYPE_F16) is "f16" */

/* Fails with SM100EMIT_ECONFIG and "source:line: key: " before the message. */
PRINTF_LIKE(4)
Status config_refuse(const Config *config, Field field, Error *err, const char *format, ...);

static inline const char *type_name(DataType type)
{
    return config_word(FIELD_A_TYPE, (int)type);
}

#endif
