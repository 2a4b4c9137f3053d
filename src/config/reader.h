/* Reads settings line by line, for a config and for each row of a table. */
#ifndef CONFIG_READER_H
#define CONFIG_READER_H

#include "src/config/field.h"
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

#endif
