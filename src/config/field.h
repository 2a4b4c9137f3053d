/* The field table as data: for the reader, the writer and whatever lists the keys. */
#pragma once

#include "src/base/math.h"
#include "src/base/text.h"
#include "src/config/config.h"

/* A list ends with a NULL text. The first word for a value is the one that is written. */
typedef struct {
    const char *text;
    int value;
} Word;

typedef enum { FORM_WORD, FORM_INTEGER, FORM_REAL, FORM_SHAPE } Form;

/* The values that a field takes. */
typedef struct {
    Form form;
    const Word *words;
    unsigned only; /* if not 0, a bit for each of the words' values that is allowed */
    int min, max;  /* of an integer, or of a shape's number of sides */
    bool zero_is_auto, positive;
} Domain;

enum { MAX_SIDE = 1024 };

typedef struct {
    enum { GROUP_RESULT, GROUP_PROMISE, GROUP_CHOICE } group;
    const char *member;
    size_t offset, size;
    Domain domain;
    unsigned kinds, families; /* that it applies to, a bit for each */
    const char *help;
} FieldInfo;

/* A key other than a member's name. */
typedef struct {
    const char *key;
    Field field;
    enum { ALIAS_SAME, ALIAS_PREFERRED, ALIAS_SIDE, ALIAS_REGISTER_SWIGLU } meaning;
    int side;
} Alias;

extern const FieldInfo field_info[FIELD_COUNT];
extern const Alias field_aliases[];
extern const int field_alias_count;
extern const Config config_unsaid;

#define FIELD_IN(config, field) ((void *)((char *)(config) + field_info[field].offset))

/* Each field that chooses how the result is computed, and never what it is. */
#define FOR_CHOICES(field)                              \
    for (Field field = 0; field < FIELD_COUNT; field++) \
        if (field_info[field].group == GROUP_CHOICE)

bool field_is_auto(const Config *config, Field field);
bool domain_allows(const Domain *domain, const Word *word);

/* In words: "1 to 16", "tma or register". */
void domain_describe(const Domain *domain, Text *out);

const char *config_key(Field field);
const char *config_word(Field field, int value); /* config_word(FIELD_A_TYPE, TYPE_F16) is "f16" */

static inline const char *type_name(DataType type)
{
    return config_word(FIELD_A_TYPE, (int)type);
}
