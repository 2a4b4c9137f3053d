#include "src/sim/heap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The header of an allocation, in a list that it can leave without knowing its heap. */
typedef struct Block {
    struct Block *next, **link;
} Block;

void report_begin(Report *report, Fault fault, int line)
{
    report->fault = fault;
    report->line = line;
    report->text[0] = '\0';
    if (line > 0)
        report_add(report, "line %d: ", line);
}

void report_add_list(Report *report, const char *format, va_list arguments)
{
    size_t used = strlen(report->text);
    (void)vsnprintf(report->text + used, sizeof report->text - used, format, arguments);
}

void report_add(Report *report, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report_add_list(report, format, arguments);
    va_end(arguments);
}

void report_throw(Escape *escape)
{
    longjmp(escape->jump, 1);
}

/* Tells the neighbours where a block is, now that it is new or has moved. */
static void *settle(Heap *heap, Block *block, bool is_new)
{
    if (!block) {
        report_begin(heap->escape->report, FAULT_NO_MEMORY, 0);
        report_add(heap->escape->report, "the simulator is out of memory");
        report_throw(heap->escape);
    }
    if (is_new)
        *block = (Block){heap->blocks, &heap->blocks};
    *block->link = block;
    if (block->next)
        block->next->link = &block->next;
    return block + 1;
}

void *heap_alloc(Heap *heap, size_t bytes)
{
    return settle(heap, calloc(1, sizeof(Block) + bytes), true);
}

void *heap_resize(Heap *heap, void *memory, size_t bytes)
{
    Block *block = memory ? (Block *)memory - 1 : NULL;
    return settle(heap, realloc(block, sizeof(Block) + bytes), !memory);
}

void heap_free(void *memory)
{
    if (!memory)
        return;
    Block *block = (Block *)memory - 1;
    *block->link = block->next;
    if (block->next)
        block->next->link = block->link;
    free(block);
}

void heap_clear(Heap *heap)
{
    while (heap->blocks) {
        Block *block = heap->blocks;
        heap->blocks = block->next;
        free(block);
    }
}

void *heap_grow(Heap *heap, void *items, size_t count, size_t item_bytes)
{
    enum { FIRST = 4 };
    bool full = count >= FIRST && (count & (count - 1)) == 0;
    if (items && !full)
        return items;
    return heap_resize(heap, items, (full ? 2 * count : FIRST) * item_bytes);
}
