/*
 * Random configs, whole and damaged. With -DLIBFUZZER -fsanitize=fuzzer, libFuzzer makes the
 * texts instead.
 */
#include "src/base/math.h"
#include "src/config/field.h"
#include "src/config/reader.h"
#include "src/config/table.h"
#include "src/config/write.h"
#include "tests/tap.h"

static int accepted;

static bool reads_back(const Config *config)
{
    Text text = {0};
    Config again;
    config_init(&again);
    config_write(config, NULL, &text);
    bool same = !config_read(&again, text.data, text.length, "f", NULL) &&
                config_hash(&again) == config_hash(config);
    text_free(&text);
    return same;
}

static bool is_one_plain_line(const Error *err)
{
    for (const char *c = err->message; *c; c++)
        if (*c < ' ' || *c > '~')
            return false;
    return err->status == SM100EMIT_ECONFIG && !strncmp(err->message, "f:", 2);
}

/* A text is refused with a clean message, or gives what survives writing and reading. */
static bool is_handled(const char *text, size_t length)
{
    Config config;
    Table table = {0};
    Error err;
    config_init(&config);
    bool refused = config_read(&config, text, length, "f", &err);
    bool good = refused ? is_one_plain_line(&err) : reads_back(&config);
    accepted += !refused;
    if (table_read(&table, text, length, "f", &err))
        good &= is_one_plain_line(&err) && !table.count;
    for (int i = 0; i < table.count; i++)
        good &= reads_back(&table.rows[i].config) && table_find(&table, &table.rows[i].config);
    table_free(&table);
    return good;
}

#ifdef LIBFUZZER

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    if (!is_handled((const char *)bytes, length))
        abort();
    return 0;
}

#else

enum { ROUNDS = 10000 };

static int below(int limit)
{
    return (int)(lrand48() % limit);
}

static int random_word(const Domain *domain)
{
    int value = AUTO, seen = 0;
    for (const Word *word = domain->words; word->text; word++)
        if (domain_allows(domain, word) && !below(++seen))
            value = word->value;
    return value;
}

static void randomize(Config *config, Field field)
{
    const Domain *d = &field_info[field].domain;
    void *value = FIELD_IN(config, field);
    int min = d->min + d->zero_is_auto;
    if (d->form == FORM_WORD)
        *(int *)value = random_word(d);
    else if (d->form == FORM_INTEGER)
        *(int *)value = below(4) ? min + below(d->max - min) : d->max;
    else if (d->form == FORM_REAL)
        *(float *)value = (float)(1 + below(1 << 24)) / (float)(1 + below(1 << 24));
    else
        *(Shape *)value = (Shape){1 + below(MAX_SIDE), MAX_SIDE, d->max == 3 ? 16 : 1};
}

/* Works on a block of the exact size, so that a sanitizer sees any read past the end. */
static bool handles_damage(const Text *whole)
{
    static const char hurtful[] = "()[]\"',.:=#x\r\n\t \xc3\x97-09_";
    int length = below(4) ? (int)whole->length : 1 + below((int)whole->length);
    char *text = malloc((size_t)length);
    if (!text)
        bail_out("out of memory");
    memcpy(text, whole->data, (size_t)length);
    for (int hits = below(3); hits > 0; hits--)
        text[below(length)] = (char)(below(4) ? hurtful[below(sizeof hurtful)] : below(256));
    bool good = is_handled(text, (size_t)length);
    if (!good)
        diag("%.*s", length, text);
    free(text);
    return good;
}

int main(void)
{
    int lost = 0, mishandled = 0;
    srand48(1);
    for (int round = 0; round < ROUNDS; round++) {
        Config config;
        config_init(&config);
        for (int count = 1 + below(12); count > 0; count--)
            randomize(&config, (Field)below(FIELD_COUNT));
        lost += !reads_back(&config);

        Text text = {0};
        text_add(&text, below(4) ? "#\n" : "M=1\nN=2\nK=3\n[row]\n");
        config_write(&config, NULL, &text);
        mishandled += !handles_damage(&text);
        text_free(&text);
    }
    is_int(lost, 0, "every config reads back as it was written");
    is_int(mishandled, 0, "a damaged text is read or cleanly refused");
    ok(accepted > ROUNDS / 10 && accepted < ROUNDS * 9 / 10, "and both happen often");
    return done_testing();
}

#endif
