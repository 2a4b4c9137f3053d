/*
 * Reads the files in tests/sim/cases. A case is a heading and the body of a kernel:
 *
 *   == NAME | threads=64 cluster=2 grid=4 dependent lenient sm_100a
 *   add.u32 %r0, 1, 2;  -> %r0 3
 *   bar.sync 0;
 *   | bar.sync 0, 48; => not a positive multiple
 *   | => data race
 *
 * `->` checks a register. Each `|` line is a variant: in place of the line above, it must cause a
 * report with the text after `=>`.
 */
#pragma once

#include "tests/sim/harness.h"
#include "tests/tap.h"

#include <glob.h>

enum { MAX_CASE_LINES = 200, REGION_WORDS = 4096 };

typedef struct {
    char *name;
    const char *options;
    char *lines[MAX_CASE_LINES];
    int line_count;
} Case;

static inline void case_print_line(FILE *out, const char *line)
{
    const char *check = strstr(line, "-> %");
    char name[16] = "";
    char value[32] = "";
    fprintf(out, "%.*s", (int)(check ? (size_t)(check - line) : strlen(line)), line);
    if (check && sscanf(check, "-> %15s %31s", name, value) == 2) {
        if (name[1] == 'p')
            fprintf(out, "@%s%s trap;", value[0] == '1' ? "!" : "", name);
        else
            fprintf(out, "setp.ne.b%d %%p7, %s, %s; @%%p7 trap;",
                    name[1] == 'h'   ? 16
                    : name[1] == 'd' ? 64
                                     : 32,
                    name, value);
    }
    fputc('\n', out);
}

/* The body with the variant at this line in effect, or none if it is -1. The caller frees it. */
static inline char *case_body(const Case *test, int variant)
{
    int replaced = variant;
    while (replaced > 0 && test->lines[replaced][0] == '|')
        replaced--;
    char *body = NULL;
    size_t bytes = 0;
    FILE *out = open_memstream(&body, &bytes);
    for (int i = 0; i < test->line_count; i++) {
        const char *line = test->lines[i];
        if (i == variant)
            fprintf(out, "%.*s\n", (int)(strstr(line, "=>") - line - 1), line + 1);
        else
            case_print_line(out, i == replaced || line[0] == '|' ? "" : line);
    }
    fclose(out);
    return body;
}

static inline uint32_t case_option(const Case *test, const char *key, uint32_t otherwise)
{
    const char *found = strstr(test->options, key);
    return found ? (uint32_t)strtoul(found + strlen(key), NULL, 10) : otherwise;
}

/*
 * %data has three regions of 16 KB: words that hold their index, of which the first 4 KB are
 * constant; zeros; and memory that nothing has written. %map0 and %map1 see the first two as 64
 * rows of 60 and 58 words, 256 bytes apart, in boxes of 8 by 32 with the 128-byte swizzle.
 */
static inline Setup case_setup(const Case *test, uint64_t seed)
{
    static _Alignas(256) uint32_t words[3][REGION_WORDS];
    static uint8_t written[sizeof words];
    memset(words, 0, sizeof words);
    for (uint32_t i = 0; i < REGION_WORDS; i++)
        words[0][i] = i;
    memset(written, 0, sizeof written);
    memset(written, 1, 2 * sizeof words[0]);
    uint32_t cluster = case_option(test, "cluster=", 1);
    return (Setup){
        .target = strstr(test->options, "sm_100a") ? "sm_100a" : NULL,
        .threads = case_option(test, "threads=", 32),
        .cluster = cluster,
        .grid = case_option(test, "grid=", cluster),
        .dependent = strstr(test->options, "dependent") != NULL,
        .lenient = strstr(test->options, "lenient") != NULL,
        .seed = seed,
        .data = {(uint8_t *)words, sizeof words, written},
        .constant = {(uint8_t *)words, 4096},
        .maps = {harness_map(words[0], MAP_U32, 60, 64, 256, 32, 8, 3),
                 harness_map(words[1], MAP_U32, 58, 64, 256, 32, 8, 3)},
    };
}

static inline void cases_in_text(char *text, void (*visit)(const Case *test))
{
    Case test = {0};
    for (char *line = NULL; (line = strsep(&text, "\n"));) {
        if (strncmp(line, "== ", 3) == 0) {
            if (test.name)
                visit(&test);
            char *options = line + 3;
            test.name = strsep(&options, "|");
            test.options = options ? options : "";
            test.line_count = 0;
        } else if (test.line_count == MAX_CASE_LINES) {
            bail_out("a case is too long");
        } else {
            test.lines[test.line_count++] = line;
        }
    }
    if (test.name)
        visit(&test);
}

static inline void for_each_case(void (*visit)(const Case *test))
{
    const char *top = getenv("top_srcdir");
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%s/tests/sim/cases/*.txt", top ? top : "..");
    glob_t files;
    if (glob(pattern, 0, NULL, &files) != 0)
        bail_out("no cases; set top_srcdir");
    for (size_t i = 0; i < files.gl_pathc; i++) {
        FILE *file = fopen(files.gl_pathv[i], "r");
        char *text = NULL;
        size_t room = 0;
        if (!file || getdelim(&text, &room, '\0', file) < 0)
            bail_out("cannot read a file of cases");
        fclose(file);
        cases_in_text(text, visit);
        free(text);
    }
    globfree(&files);
}
