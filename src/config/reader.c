#include "src/config/reader.h"

#include <stdarg.h>
#include <stdio.h>

#include "src/config/value.h"

PRINTF_LIKE(3) static Status refuse(const Reader *r, const char *key, const char *format, ...)
{
    char cause[sizeof r->err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    return config_refuse_at(&r->config, r->line, key, cause, r->err);
}

/* The nth of all keys: the aliases, then the members. Its key is NULL past the last. */
static Alias nth_key(int n)
{
    if (n < field_alias_count)
        return field_aliases[n];
    n -= field_alias_count;
    return (Alias){n < FIELD_COUNT ? field_info[n].member : NULL, (Field)n, ALIAS_SAME, 0};
}

static Status refuse_key(const Reader *r, Span name)
{
    const char *nearest = NULL, *key;
    int distance = (int)span_length(name) / 3 + 1;
    Excerpt typed = span_excerpt(name);
    for (int i = 0; (key = nth_key(i).key); i++) {
        int edits = span_distance(name, key);
        if (span_length(name) >= 4 && strcasestr(key, typed.text))
            edits = MIN(edits, (int)span_length(name) / 3);
        if (edits < distance || (nearest && edits == distance && strlen(key) < strlen(nearest))) {
            distance = edits;
            nearest = key;
        }
    }
    if (nearest)
        return refuse(r, typed.text, "unknown key; did you mean %s?", nearest);
    return refuse(r, typed.text, "unknown key; `sm100emit --help` lists the keys");
}

static Status refuse_value(const Reader *r, const char *key, const Domain *domain, Span value)
{
    if (span_find(value, "=") != value.end)
        return refuse(r, key, "'%s' holds a second setting; put each on a line of its own",
                      span_excerpt(value).text);
    Text allowed = {0};
    domain_describe(domain, &allowed);
    Status status =
        allowed.failed ? fail(r->err, SM100EMIT_ENOMEM, "out of memory")
        : span_is_empty(value)
            ? refuse(r, key, "has no value; use %s", allowed.data)
            : refuse(r, key, "cannot be '%s'; use %s%s", span_excerpt(value).text,
                     domain->form == FORM_INTEGER ? "a whole number, " : "", allowed.data);
    text_free(&allowed);
    return status;
}

static Status store_field(Reader *r, const char *key, Field field, const Domain *domain, Span value)
{
    if (value_parse(domain, value, FIELD_IN(&r->config, field)))
        return SM100EMIT_OK;
    if (!value_is_auto(value) || !field_is_auto(&config_unsaid, field))
        return refuse_value(r, key, domain, value);
    config_copy_field(&r->config, &config_unsaid, field);
    return SM100EMIT_OK;
}

/* The sides that are left out are those of the FlatmmSn kernel, whose names these are. */
static Status store_side(Reader *r, const Alias *key, Span value)
{
    static const Domain side = {FORM_INTEGER, .min = 1, .max = MAX_SIDE};
    Shape *shape = FIELD_IN(&r->config, key->field);
    if (shape->m == AUTO)
        *shape = (Shape){32, 128, 512};
    int *sides[] = {&shape->m, &shape->n, &shape->k};
    return value_parse(&side, value, sides[key->side]) ? SM100EMIT_OK
                                                       : refuse_value(r, key->key, &side, value);
}

static Status store(Reader *r, const Alias *key, Span value)
{
    if (key->meaning == ALIAS_SIDE)
        return store_side(r, key, value);
    if (key->meaning != ALIAS_REGISTER_SWIGLU)
        return store_field(r, key->key, key->field, &field_info[key->field].domain, value);

    _Static_assert(STORE_TMA == false && STORE_REGISTER == true, "register_swiglu is store_path");
    if (r->config.line[FIELD_EPILOGUE] == NOT_GIVEN && r->config.epilogue == AUTO)
        r->config.epilogue = EPILOGUE_SWIGLU;
    return store_field(r, key->key, key->field, &field_info[FIELD_USE_BIAS].domain, value);
}

static Status mark_said(Reader *r, const Alias *key)
{
    uint8_t sides = key->meaning == ALIAS_SIDE ? 1 << key->side : 7;
    if (!(r->said[key->field] & sides)) {
        r->said[key->field] |= sides;
        return SM100EMIT_OK;
    }
    const char *usual = config_key(key->field);
    if (r->line == GIVEN_AS_WORD)
        return refuse(r, key->key, "%s is set twice; keep one", usual);
    return refuse(r, key->key, "%s is set twice, first on line %d; keep one", usual,
                  r->config.line[key->field]);
}

static Status read_setting(Reader *r, Span text)
{
    if (span_length(text) > MAX_SETTING_BYTES)
        return refuse(r, NULL, "a setting may be at most %d bytes long", MAX_SETTING_BYTES);
    const char *separator = span_find(text, "=:");
    Span name = value_unwrap((Span){text.at, separator});
    if (separator == text.end || span_is_empty(name))
        return refuse(r, NULL, "expected `key = value`, not '%s'", span_excerpt(text).text);
    Span value = {separator + 1, text.end};
    value = value_unwrap(*separator == ':' ? value_after_annotation(value) : value);

    Alias key = nth_key(0);
    for (int i = 1; key.key && !span_is(name, key.key); i++)
        key = nth_key(i);
    if (!key.key)
        return refuse_key(r, name);
    TRY(mark_said(r, &key));
    TRY(store(r, &key, value));
    r->config.line[key.field] = r->line;
    return SM100EMIT_OK;
}

/* Keeps the end of a long name. It may go into a comment, so it holds no line break. */
static void name_source(Config *config, const char *source)
{
    size_t length = strlen(source), room = sizeof config->source - 1;
    bool cut = length > room;
    snprintf(config->source, sizeof config->source, "%s%s", cut ? "..." : "",
             cut ? source + length - (room - 3) : source);
    for (char *c = config->source; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    for (int field = 0; field < FIELD_COUNT; field++)
        if (config->line[field] > 0)
            config->line[field] = GIVEN_AS_WORD;
}

Status reader_open(Reader *r, const Config *base, Span text, const char *source, Error *err)
{
    *r = (Reader){.config = *base, .rest = text, .err = err};
    name_source(&r->config, source ? source : "config");
    if (span_length(text) > MAX_TEXT_BYTES)
        return refuse(r, NULL, "is larger than the limit of %d MiB", MAX_TEXT_BYTES >> 20);
    if (memchr(text.at, '\0', span_length(text)))
        return refuse(r, NULL, "is binary or UTF-16; save it as UTF-8 text");
    return SM100EMIT_OK;
}

/* Without its comment. */
static Span next_line(Reader *r)
{
    Span line = span_next_line(&r->rest);
    r->line++;
    return span_trim((Span){line.at, span_find(line, "#")});
}

Status reader_section(Reader *r, int *row_line)
{
    memset(r->said, 0, sizeof r->said);
    for (*row_line = 0; !*row_line && !span_is_empty(r->rest);) {
        Span line = next_line(r);
        if (span_is_empty(line))
            continue;
        if (*line.at != '[' || span_length(line) > MAX_SETTING_BYTES)
            TRY(read_setting(r, line));
        else if (span_is(value_unwrap(line), "row"))
            *row_line = r->line;
        else
            return refuse(r, NULL, "unknown section %s; a config has none, a tuning table [row]",
                          span_excerpt(line).text);
    }
    return SM100EMIT_OK;
}

Status config_read(Config *config, const char *text, size_t length, const char *source, Error *err)
{
    Reader r;
    int row_line;
    TRY(reader_open(&r, config, length ? (Span){text, text + length} : span_of(""), source, err));
    TRY(reader_section(&r, &row_line));
    if (row_line)
        return refuse(&r, NULL, "[row] belongs in a tuning table; pass that with --table");
    *config = r.config;
    return SM100EMIT_OK;
}

Status config_read_words(Config *config, const char *const *words, int count, Error *err)
{
    Reader r = {.config = *config, .line = GIVEN_AS_WORD, .err = err};
    for (int i = 0; i < count; i++)
        TRY(read_setting(&r, span_of(words[i])));
    *config = r.config;
    return SM100EMIT_OK;
}

Status config_read_word(Config *config, const char *word, Error *err)
{
    return config_read_words(config, &word, 1, err);
}
