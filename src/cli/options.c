#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/text.h"
#include "src/cli/cli.h"
#include "src/config/reader.h"

enum { MAX_OPTIONS = 32, FIRST_CODE = 256, OPERAND = 1 };

/* A command's options, beside the form in which getopt_long wants them. */
typedef struct {
    Option options[MAX_OPTIONS];
    struct option longs[MAX_OPTIONS + 1];
    char letters[2 * MAX_OPTIONS + 3];
    bool given[MAX_OPTIONS];
    int count;
} Parser;

int cli_finish(Status status, const Error *err)
{
    if (!status)
        return EXIT_GOOD;
    fprintf(stderr, "%s%s\n", err->line ? "" : "sm100emit: ", err->message);
    if (status == SM100EMIT_ECONFIG || status == SM100EMIT_EARGUMENT)
        return EXIT_BAD_INPUT;
    return status == SM100EMIT_EMISSING || status == SM100EMIT_ENOMEM ? EXIT_MISSING
                                                                      : EXIT_CHECK_FAILED;
}

static void add_options(Parser *p, const Option *options)
{
    for (const Option *o = options; o && o->name && p->count < MAX_OPTIONS; o++) {
        int code = o->letter ? o->letter : FIRST_CODE + p->count;
        p->longs[p->count] = (struct option){o->name, !o->flag, NULL, code};
        p->options[p->count++] = *o;
        if (o->letter)
            sprintf(strchr(p->letters, '\0'), "%c%s", o->letter, o->flag ? "" : ":");
    }
}

static void print_help(const Parser *p, const Syntax *syntax)
{
    printf("Usage: sm100emit %s\n\n%s\nOptions:\n", syntax->usage, syntax->about);
    for (const Option *o = p->options; o < p->options + p->count; o++) {
        char letter[] = {'-', o->letter, ',', '\0'}, name[64];
        snprintf(name, sizeof name, "%s %s", o->name, o->argument ? o->argument : "");
        printf("  %3s --%-20s %s\n", o->letter ? letter : "", name, o->help);
    }
    if (syntax->more_help)
        syntax->more_help();
}

static Status push(Strings *strings, const char *item, Error *err)
{
    if (strings->count == MAX_REPEATS)
        return fail(err, SM100EMIT_EARGUMENT, "more than %d arguments of one kind", MAX_REPEATS);
    strings->items[strings->count++] = item;
    return SM100EMIT_OK;
}

static Status take_option(Parser *p, int code, Error *err)
{
    int index = 0;
    while (p->longs[index].val != code)
        index++;
    const Option *option = &p->options[index];
    if (option->values)
        return push(option->values, optarg, err);
    if (option->flag)
        *option->flag = true;
    else if (p->given[index])
        return fail(err, SM100EMIT_EARGUMENT, "--%s is given twice; keep one", option->name);
    else
        *option->value = optarg;
    p->given[index] = true;
    return SM100EMIT_OK;
}

static Status spare_inputs(const Parser *p, const char *output, Error *err)
{
    for (const Option *o = p->options; o < p->options + p->count; o++) {
        if (o->file != FILE_READ)
            continue;
        if (o->value && *o->value)
            TRY(cli_spare_input(*o->value, output, err));
        for (int i = 0; o->values && i < o->values->count; i++)
            TRY(cli_spare_input(o->values->items[i], output, err));
    }
    return SM100EMIT_OK;
}

static Status parse(int argc, char **argv, const Syntax *syntax, const Option *shared,
                    Strings *operands, Error *err)
{
    bool help = false;
    Parser p = {.letters = "-:"};
    add_options(&p, shared);
    add_options(&p, syntax->options);
    add_options(&p, (Option[]){{"help", NULL, "show this", .flag = &help, .letter = 'h'}, {0}});

    operands->count = optind = 0;
    for (int code, at = 1; (code = getopt_long(argc, argv, p.letters, p.longs, NULL)) != -1;) {
        if (code == ':')
            return fail(err, SM100EMIT_EARGUMENT, "%s needs an argument", argv[at]);
        if (code == '?')
            return fail(err, SM100EMIT_EARGUMENT, "unknown option %s; --help lists them", argv[at]);
        TRY(code == OPERAND ? push(operands, optarg, err) : take_option(&p, code, err));
        at = optind;
    }
    while (optind < argc)
        TRY(push(operands, argv[optind++], err));
    for (const Option *o = p.options; o < p.options + p.count; o++)
        if (o->file == FILE_WRITTEN)
            TRY(spare_inputs(&p, *o->value, err));
    if (!help)
        return SM100EMIT_OK;
    print_help(&p, syntax);
    exit(EXIT_GOOD);
}

Status cli_read_options(int argc, char **argv, const Syntax *syntax, Strings *operands, Error *err)
{
    return parse(argc, argv, syntax, NULL, operands, err);
}

static Status read_config(Config *config, const char *path, Error *err)
{
    Text text = {0};
    Status status = cli_read_file(path, &text, err);
    if (!status)
        status = config_read(config, text.data, text.length, cli_input_name(path), err);
    text_free(&text);
    return status;
}

static Status read_tables(Table *table, const Strings *paths, Error *err)
{
    Status status = SM100EMIT_OK;
    for (int i = 0; i < paths->count && !status; i++) {
        Text text = {0};
        const char *path = paths->items[i];
        status = cli_read_file(path, &text, err);
        if (!status)
            status = table_read(table, text.data, text.length, cli_input_name(path), err);
        text_free(&text);
    }
    if (status)
        table_free(table);
    return status;
}

static Status read_words(Config *config, const Strings *words, Error *err)
{
    for (int i = 0; i < words->count; i++)
        if (!strpbrk(words->items[i], "=:"))
            return fail(err, SM100EMIT_EARGUMENT,
                        "'%.80s' is not a key=value word; a command comes first, a file follows "
                        "--config, and --help says more",
                        words->items[i]);
    return config_read_words(config, words->items, words->count, err);
}

Status cli_read_request(int argc, char **argv, const Syntax *syntax, Request *request, Error *err)
{
    const char *path = NULL;
    Strings tables = {0}, words;
    const Option shared[] = {
        {"config", "FILE", "read settings from FILE, or - for standard input", .value = &path,
         .file = FILE_READ},
        {"table", "FILE", "consult this tuning table; may be repeated", .values = &tables,
         .file = syntax->adds_to_table ? NOT_A_FILE : FILE_READ},
        {0},
    };
    Config *config = &request->config;
    config_init(config);
    request->table = (Table){0};

    TRY(parse(argc, argv, syntax, shared, &words, err));
    if (path)
        TRY(read_config(config, path, err));
    TRY(read_words(config, &words, err));
    if (config->line[FIELD_TARGET] == NOT_GIVEN) {
        config->target = syntax->native_by_default ? TARGET_NATIVE : config->target;
        config->line[FIELD_TARGET] = GIVEN_AS_WORD;
    }
    return read_tables(&request->table, &tables, err);
}

Status cli_integer(const char *option, const char *text, int64_t min, int64_t max, int64_t *value,
                   Error *err)
{
    if (!text)
        return SM100EMIT_OK;
    char *end = NULL;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (errno || end == text || *end || number < min || number > max)
        return fail(err, SM100EMIT_EARGUMENT,
                    "--%s cannot be '%.40s'; use a whole number, %" PRId64 " to %" PRId64, option,
                    text, min, max);
    *value = number;
    return SM100EMIT_OK;
}
