/*
 * Failure and memory. The first fault ends a parse or a launch by a long jump, so everything is
 * allocated from a heap that the starter frees in one go, and no caller checks for NULL.
 */
#pragma once

#include "src/sim/machine.h"

#include <setjmp.h>
#include <stdarg.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef struct {
    jmp_buf jump;
    Report *report;
} Escape;

/* A report is begun, added to, and then thrown. Text that does not fit is dropped. */
void report_begin(Report *report, Fault fault, int line);
void report_add(Report *report, const char *format, ...) PRINTF(2);
void report_add_list(Report *report, const char *format, va_list arguments);
_Noreturn void report_throw(Escape *escape);

typedef struct {
    Escape *escape;
    struct Block *blocks;
} Heap;

void *heap_alloc(Heap *heap, size_t bytes);                /* zeroed */
void *heap_resize(Heap *heap, void *memory, size_t bytes); /* what is added is not zeroed */
void heap_free(void *memory);
void heap_clear(Heap *heap);

/* Makes room for item number `count` of an array that only this function has ever sized. */
void *heap_grow(Heap *heap, void *items, size_t count, size_t item_bytes);

#define APPEND(heap, items, count, item) \
    ((items) = heap_grow(heap, items, count, sizeof(__typeof__(item))), (items)[(count)++] = (item))
