/* Reads settings line by line, for a config and for each row of a table. */
#pragma once

#include "src/config/config.h"
#include "src/config/span.h"

enum { MAX_SETTING_BYTES = 1024, MAX_TEXT_BYTES = 64 << 20 };

typedef struct {
    Config config;
    Span rest;
    int line;                  /* being read, or GIVEN_AS_WORD */
    uint8_t said[FIELD_COUNT]; /* in this section, a bit for each side of a shape */
    Error *err;
} Reader;

/* Starts on a text whose settings will override `base`. */
Status reader_open(Reader *r, const Config *base, Span text, const char *source, Error *err);

/* Reads up to the end, or through the next `[row]`; `row_line` is that line, or 0. */
Status reader_section(Reader *r, int *row_line);

/*
 * Adds a file's settings, or `key=value` words. Each call overrides the earlier ones, but within
 * a call no key may come twice. On failure the config is as it was.
 */
Status config_read(Config *config, const char *text, size_t length, const char *source, Error *err);
Status config_read_word(Config *config, const char *word, Error *err);
Status config_read_words(Config *config, const char *const *words, int count, Error *err);
