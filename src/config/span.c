#include "src/config/span.h"

#include <limits.h>
#include <stdio.h>

#include "src/base/math.h"

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

const char *span_find(Span span, const char *characters)
{
    for (; *characters; characters++) {
        const char *found = memchr(span.at, *characters, span_length(span));
        span.end = found ? found : span.end;
    }
    return span.end;
}

/* Text that is pasted from a web page has no-break spaces. */
Span span_trim(Span span)
{
    static const char no_break[] = "\xc2\xa0";
    while (span_skip(&span, " ") || span_skip(&span, "\t") || span_skip(&span, no_break))
        ;
    for (;;) {
        if (!span_is_empty(span) && (span.end[-1] == ' ' || span.end[-1] == '\t'))
            span.end--;
        else if (span_length(span) >= 2 && !memcmp(span.end - 2, no_break, 2))
            span.end -= 2;
        else
            return span;
    }
}

Span span_next_line(Span *text)
{
    Span line = {text->at, text->at};
    while (line.end < text->end && *line.end != '\n' && *line.end != '\r')
        line.end++;
    text->at = line.end;
    span_skip(text, "\r");
    span_skip(text, "\n");
    span_skip(&line, "\xef\xbb\xbf");
    return line;
}

bool span_skip(Span *span, const char *prefix)
{
    const char *at = span->at;
    for (; *prefix; prefix++, at++)
        if (at == span->end || lower(*at) != lower(*prefix))
            return false;
    span->at = at;
    return true;
}

bool span_is(Span span, const char *word)
{
    return span_skip(&span, word) && span_is_empty(span);
}

bool span_is_like(Span span, const char *word)
{
    for (;; span.at++, word++) {
        span_skip(&span, "_");
        word += *word == '_';
        if (span_is_empty(span) || !*word)
            return span_is_empty(span) && !*word;
        if (lower(*span.at) != lower(*word))
            return false;
    }
}

int span_distance(Span span, const char *word)
{
    enum { LONGEST = 40 };
    size_t rows = span_length(span), columns = strlen(word);
    if (rows > LONGEST || columns > LONGEST)
        return INT_MAX;
    int cost[LONGEST + 1][LONGEST + 1] = {0};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = (int)(i + j);
                continue;
            }
            int ours = lower(span.at[i - 1]), theirs = lower(word[j - 1]);
            int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + (ours != theirs));
            if (i > 1 && j > 1 && ours == lower(word[j - 2]) && theirs == lower(span.at[i - 2]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

Excerpt span_excerpt(Span span)
{
    Excerpt excerpt = {""};
    char *out = excerpt.text, *last = out + sizeof excerpt.text - sizeof "\\xff...";
    for (; !span_is_empty(span) && out <= last; span.at++) {
        unsigned char c = (unsigned char)*span.at;
        out += snprintf(out, sizeof "\\xff", c >= ' ' && c <= '~' ? "%c" : "\\x%02x", c);
    }
    if (!span_is_empty(span))
        memcpy(out, "...", sizeof "...");
    return excerpt;
}
