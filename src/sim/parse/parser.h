/* What the parts of the parser share: module.c, body.c, operand.c and symbols.c. */
#pragma once

#include "src/sim/parse/lexer.h"
#include "src/sim/program.h"

typedef enum {
    SYMBOL_OPERAND,  /* a register, a label, or a variable whose address is known */
    SYMBOL_REGISTER, /* declared, and without a slot until it is first used */
    SYMBOL_RANGE,    /* %name<count> */
    SYMBOL_SHARED,   /* a variable, placed when an entry first uses it */
    SYMBOL_TARGETS,  /* a .branchtargets list whose items are still references */
} SymbolKind;

typedef struct Symbol {
    SymbolKind kind;
    Token name;
    const struct Braces *block;
    Operand operand;
    uint32_t count, alignment; /* registers in a range, or bytes; 0 for dynamic shared memory */
    struct Symbol *next;
} Symbol;

/* The text between { and }, or the module. */
typedef struct Braces {
    const struct Braces *outer;
    uint32_t depth;
} Braces;

/* A name that is not yet declared where it is used, and so must be a label. */
typedef struct {
    Token name;
    const Braces *block;
} Reference;

typedef struct {
    Lexer lexer;
    Heap *heap;   /* the module's */
    Heap scratch; /* freed when the module is read */
    ModuleTarget target;
    const Braces *block;
    Symbol **buckets;
    size_t bucket_count;
    const uint64_t *recent_rows[256];

    /* The entry that is being read. */
    Entry *entry;
    Program *program;
    const Braces *entry_block;
    uint32_t dynamic_alignment;
    Reference *references;
    size_t reference_count;
} Parser;

/* What follows a state space in a declaration. */
typedef struct {
    Token name;
    uint32_t alignment;
    uint32_t bytes; /* 0 for name[] */
} Variable;

static inline uint32_t align_up(uint32_t offset, uint32_t alignment)
{
    return (offset + alignment - 1) / alignment * alignment;
}

/* symbols.c */
void parser_open_block(Parser *parser);
void parser_close_block(Parser *parser);
Symbol *parser_declare(Parser *parser, Token name, SymbolKind kind);
void parser_declare_address(Parser *parser, Token name, uint64_t address);
Operand parser_use(Parser *parser, Token name);
void parser_resolve_label(Parser *parser, Operand *operand);

/* operand.c */
Operand parse_operand(Parser *parser);
void parser_fill_rows(Parser *parser, Operand *operand);

/* body.c */
Variable parse_variable(Parser *parser);
bool parse_declaration(Parser *parser); /* false if what comes next is not one */
void parse_body(Parser *parser);
char *parser_copy(Parser *parser, Token token);
