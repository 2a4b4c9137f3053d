/* A piece of the user's text. Letters are ASCII here, whatever the locale says. */
#pragma once

#include <stdbool.h>
#include <string.h>

typedef struct {
    const char *at, *end;
} Span;

typedef struct {
    char text[64];
} Excerpt;

static inline Span span_of(const char *string)
{
    return (Span){string, string + strlen(string)};
}

static inline size_t span_length(Span span)
{
    return (size_t)(span.end - span.at);
}

static inline bool span_is_empty(Span span)
{
    return span.at == span.end;
}

/* The first of `characters` in the span, or its end. */
const char *span_find(Span span, const char *characters);
Span span_trim(Span span);

/* Takes a line off the text. A byte order mark may start any line, as files get joined. */
Span span_next_line(Span *text);

/* Moves past `prefix` if the span starts with it. */
bool span_skip(Span *span, const char *prefix);

/* Equality but for letter case; span_is_like also overlooks underscores. */
bool span_is(Span span, const char *word);
bool span_is_like(Span span, const char *word);

/* The letters to insert, drop, change or swap to make `word`. Long words are far from all. */
int span_distance(Span span, const char *word);

/* The span cut short and in printable ASCII, for a message. */
Excerpt span_excerpt(Span span);
