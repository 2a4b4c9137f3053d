/* A growing string. After a failed allocation it ignores appends; the owner checks once. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "src/base/error.h"

/* Zero is the empty text. `data` is NUL-terminated once anything was appended. */
typedef struct {
    char *data;
    size_t length, capacity;
    bool failed;
} Text;

bool text_grow(Text *text, size_t extra);
void text_int(Text *text, int64_t value);
PRINTF_LIKE(2) void text_printf(Text *text, const char *format, ...);
void text_json_string(Text *text, const char *string); /* quoted and escaped */
void text_free(Text *text);

/* Returns the end. A kernel is mostly small numbers, and printf would take most of its time. */
enum { LONGEST_DECIMAL = 20 };
static inline char *put_decimal(char *start, int64_t value)
{
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    if (value < 0)
        *start++ = '-';
    char *end = start + 1;
    for (uint64_t left = rest; left >= 10; left /= 10)
        end++;
    for (char *digit = end; digit > start; rest /= 10)
        *--digit = (char)('0' + rest % 10);
    return end;
}

static inline void text_append(Text *text, const char *bytes, size_t count)
{
    if (text->length + count >= text->capacity && !text_grow(text, count))
        return;
    memcpy(text->data + text->length, bytes, count);
    text->length += count;
    text->data[text->length] = '\0';
}

static inline void text_add(Text *text, const char *string)
{
    text_append(text, string, strlen(string));
}
