#include "src/config/value.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A name comes before any that it starts with. */
static const char *const type_names[] = {
    "IndexList", "Index",       "Int",      "Bool",     "Float32",          "DType",
    "torch",     "RasterOrder", "PDLLevel", "Optional", "TensorMapSwizzle",
};

/* Past the bracket that closes the one at the start of the text, or NULL. */
static const char *past_brackets(Span text, char open, char close)
{
    if (span_is_empty(text) || *text.at != open)
        return NULL;
    int depth = 0;
    for (const char *c = text.at; c < text.end; c++) {
        depth += (*c == open) - (*c == close);
        if (!depth)
            return c + 1;
    }
    return NULL;
}

/* Moves past a type's name and its [parameters]. */
static bool skip_type(Span *text)
{
    for (int i = 0; i < COUNT_OF(type_names); i++) {
        if (span_skip(text, type_names[i])) {
            const char *past = past_brackets(*text, '[', ']');
            *text = span_trim((Span){past ? past : text->at, text->end});
            return true;
        }
    }
    return false;
}

static bool is_enclosed(Span text)
{
    if (span_length(text) < 2)
        return false;
    bool quoted = (*text.at == '"' || *text.at == '\'') && text.end[-1] == *text.at;
    return quoted || past_brackets(text, '(', ')') == text.end ||
           past_brackets(text, '[', ']') == text.end;
}

Span value_unwrap(Span text)
{
    for (;;) {
        text = span_trim(text);
        if (!span_is_empty(text) && text.end[-1] == ',')
            text = span_trim((Span){text.at, text.end - 1});
        Span rest = text;
        if (skip_type(&rest) && (span_skip(&rest, ".") || is_enclosed(rest)))
            text = rest;
        if (!is_enclosed(text))
            return text;
        text = (Span){text.at + 1, text.end - 1};
    }
}

Span value_after_annotation(Span text)
{
    Span rest = span_trim(text);
    return skip_type(&rest) && span_skip(&rest, "=") ? rest : text;
}

bool value_is_auto(Span text)
{
    return span_is(text, "auto") || span_is(text, "automatic") || span_is(text, "None");
}

static bool parse_word(const Domain *domain, Span text, int *out)
{
    for (const Word *word = domain->words; word->text; word++) {
        bool is_number = *word->text <= '9';
        if (domain_allows(domain, word) && (is_number ? span_is : span_is_like)(text, word->text)) {
            *out = word->value;
            return true;
        }
    }
    return false;
}

static bool parse_integer(Span text, int min, int max, int *out)
{
    int64_t value = 0;
    for (const char *c = text.at; c < text.end; c++) {
        if (*c < '0' || *c > '9' || value > max)
            return false;
        value = 10 * value + (*c - '0');
    }
    if (span_is_empty(text) || value < min || value > max)
        return false;
    *out = (int)value;
    return true;
}

static bool parse_shape(const Domain *domain, Span text, Shape *out)
{
    int sides[3] = {1, 1, 1}, count = 0;
    do {
        Span side = {text.at, span_find(text, ",xX\xc3")};
        if (count == domain->max || !parse_integer(value_unwrap(side), 1, MAX_SIDE, &sides[count]))
            return false;
        count++;
        text.at = side.end;
    } while (span_skip(&text, ",") || span_skip(&text, "x") || span_skip(&text, "×"));
    if (count < domain->min || !span_is_empty(text))
        return false;
    *out = (Shape){sides[0], sides[1], sides[2]};
    return true;
}

/* The program that calls the library may have a decimal comma. glibc's C locale is static. */
static locale_t use_c_locale(void)
{
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static bool parse_real(const Domain *domain, Span text, float *out)
{
    Excerpt digits = span_excerpt(text);
    char *end = NULL;
    locale_t callers = use_c_locale();
    float value = strtof(digits.text, &end);
    uselocale(callers);
    if (end == digits.text || *end || !isfinite(value) || (domain->positive && value <= 0))
        return false;
    *out = value;
    return true;
}

void value_write_real(float value, Text *out)
{
    char digits[32];
    locale_t callers = use_c_locale();
    for (int precision = 6; precision <= 9; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtof(digits, NULL) == value)
            break;
    }
    uselocale(callers);
    text_add(out, digits);
}

bool value_parse(const Domain *domain, Span text, void *out)
{
    switch (domain->form) {
    case FORM_WORD:
        return parse_word(domain, text, out);
    case FORM_REAL:
        return parse_real(domain, text, out);
    case FORM_SHAPE:
        return parse_shape(domain, text, out);
    case FORM_INTEGER:
        break;
    }
    if (!parse_integer(text, domain->min, domain->max, out))
        return false;
    if (domain->zero_is_auto && !*(int *)out)
        *(int *)out = AUTO;
    return true;
}
