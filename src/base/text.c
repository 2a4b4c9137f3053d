#include "src/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/math.h"

bool text_grow(Text *text, size_t extra)
{
    size_t capacity = MAX(2 * (text->length + extra + 1), 1024);
    char *data = text->failed ? NULL : realloc(text->data, capacity);
    text->failed = !data;
    text->capacity = data ? capacity : 0;
    if (data)
        text->data = data;
    return data;
}

void text_int(Text *text, int64_t value)
{
    char digits[LONGEST_DECIMAL];
    text_append(text, digits, (size_t)(put_decimal(digits, value) - digits));
}

void text_printf(Text *text, const char *format, ...)
{
    for (size_t needed = 0; text->length + needed < text->capacity || text_grow(text, needed);) {
        va_list args;
        va_start(args, format);
        size_t room = text->capacity - text->length;
        needed = (size_t)vsnprintf(text->data + text->length, room, format, args);
        va_end(args);
        if (needed < room) {
            text->length += needed;
            return;
        }
    }
}

void text_free(Text *text)
{
    free(text->data);
    *text = (Text){0};
}

/* The length of the well-formed UTF-8 character at `c`, or 0. */
static int utf8_length(const unsigned char *c)
{
    if (*c < 0x80)
        return 1;
    int length = *c < 0xc2 || *c > 0xf4 ? 0 : *c < 0xe0 ? 2 : *c < 0xf0 ? 3 : 4;
    int low = *c == 0xe0 ? 0xa0 : *c == 0xf0 ? 0x90 : 0x80;
    int high = *c == 0xed ? 0x9f : *c == 0xf4 ? 0x8f : 0xbf;
    for (int i = 1; i < length; i++, low = 0x80, high = 0xbf)
        if (c[i] < low || c[i] > high)
            return 0;
    return length;
}

void text_json_string(Text *text, const char *string)
{
    text_add(text, "\"");
    for (const unsigned char *c = (const unsigned char *)string; *c;) {
        int length = utf8_length(c);
        if (*c == '"' || *c == '\\')
            text_printf(text, "\\%c", *c);
        else if (*c < ' ' || !length)
            text_printf(text, "\\u%04x", length ? *c : 0xfffd);
        else
            text_append(text, (const char *)c, (size_t)length);
        c += MAX(length, 1);
    }
    text_add(text, "\"");
}
