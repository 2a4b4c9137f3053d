/* What the commands share: options, exit statuses and files. */
#pragma once

#include <stdio.h>

#include "src/base/text.h"
#include "src/config/table.h"

enum { EXIT_GOOD, EXIT_CHECK_FAILED, EXIT_BAD_INPUT, EXIT_MISSING };

/* argv[0] is the command's name. Each returns the exit status. */
int command_emit(int argc, char **argv);
int command_explain(int argc, char **argv);
int command_check(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_tune(int argc, char **argv);
int command_sim(int argc, char **argv);

/* Prints the message, if the status is a failure, and gives the exit status for it. */
int cli_finish(Status status, const Error *err);

/* ---- Options ---- */

enum { MAX_REPEATS = 256 };

typedef struct {
    const char *items[MAX_REPEATS];
    int count;
} Strings;

/* One of `flag`, `value` and `values` says where it goes. Only the last may be given twice. */
typedef struct {
    const char *name;     /* "shape", for --shape */
    const char *argument; /* "MxNxK", for --help; NULL for a flag */
    const char *help;
    bool *flag;
    const char **value; /* keeps its default if the option is not given */
    Strings *values;
    char letter;
    enum { NOT_A_FILE, FILE_READ, FILE_WRITTEN } file; /* none is written that is also read */
} Option;

typedef struct {
    const char *usage;      /* what follows "sm100emit " */
    const char *about;      /* whole lines */
    const Option *options;  /* ends with {0}; --help is added */
    bool native_by_default; /* of the target */
    bool adds_to_table;     /* so its output may be a table that it consults */
    void (*more_help)(void);
} Syntax;

/* What --config, --table and the key=value words say. */
typedef struct {
    Config config;
    Table table;
} Request;

/*
 * Reads the command's options and those above; --help prints and exits. The target may still be
 * `native`: card_settle_target resolves it. On success the caller frees the table.
 */
Status cli_read_request(int argc, char **argv, const Syntax *syntax, Request *request, Error *err);

/* For a command that takes no config: `operands` gets the words that are not options. */
Status cli_read_options(int argc, char **argv, const Syntax *syntax, Strings *operands, Error *err);

/* The argument of --`option` as a whole number. A NULL text leaves `*value` as it is. */
Status cli_integer(const char *option, const char *text, int64_t min, int64_t max, int64_t *value,
                   Error *err);

/* ---- Files. A NULL path, or "-", is the standard input or output. ---- */

enum { MAX_INPUT_BYTES = 64 << 20 };

/* Appends the file to `text`, which the caller frees in any case. */
Status cli_read_file(const char *path, Text *text, Error *err);
const char *cli_input_name(const char *path);

/* Refuses an output that is the input under any name. */
Status cli_spare_input(const char *input, const char *output, Error *err);

/* Replaces the file whole, or leaves it as it was. Refuses a text whose allocation failed. */
Status cli_write_file(const char *path, const Text *text, Error *err);

/* Writes the text and flushes it, so that an interrupted run has lost nothing; then frees it. */
Status cli_flush_text(FILE *file, Text *text, Error *err);
