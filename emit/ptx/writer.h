/* The writer's state. Kernels do not look inside: they use emit/ptx/statement.h. */
#pragma once

#include "emit/ptx/value.h"
#include "src/base/text.h"

enum { MAX_DEPTH = 32, MAX_NAMES = 1024, MAX_NAME = 56, MAX_TEMPORARIES = 48 };

typedef enum { BLOCK_SCOPE, BLOCK_IF, BLOCK_ELSE, BLOCK_WHEN, BLOCK_LOOP, BLOCK_UNTIL } BlockKind;

typedef struct {
    BlockKind kind;
    bool entered;
    bool decided; /* its condition was constant, so there is no branch */
    bool muted;   /* nothing in it is printed */
    int names;    /* registers that were in scope before it */
    Val guard;    /* predicates its instructions, unless constant */
    Val variable, step;
    const char *label;
} Block;

typedef struct {
    const char *text;
    uint32_t hash;
} Name;

typedef struct Chunk Chunk;

struct Emit {
    Text *out;
    Status status;
    const char *failure;

    Chunk *chunks;
    size_t chunk_used;

    Block blocks[MAX_DEPTH];
    int depth, indent;
    Name names[MAX_NAMES];
    int name_count;
    int temporaries[TYPE_KINDS]; /* in use by the current statement */
    Val temporary[TYPE_KINDS];

    /* The IF that has just closed, for an ELSE to reopen. */
    Block last_if;
    size_t last_if_end;
    int last_if_names;
};

void writer_init(Emit *e, Text *out);
Status writer_finish(Emit *e, Error *err);
void writer_fail(Emit *e, const char *cause);
void *writer_allocate(Emit *e, size_t bytes);

static inline bool writer_is_silent(const Emit *e)
{
    return e->status || e->blocks[e->depth].muted;
}

/* Prints one line, indented and with its holes filled. The operands must need no computing. */
#define writer_line(e, ...) writer_print(e, V(0), VALS(__VA_ARGS__))
void writer_print(Emit *e, Val guard, int count, const Val *text_and_operands);
