/* PTX text as tokens, with one token of lookahead. */
#pragma once

#include "src/sim/heap.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,      /* a name, or an opcode with its modifiers */
    TOKEN_DIRECTIVE, /* one dotted word */
    TOKEN_INTEGER,   /* also 0f followed by a float's bits */
    TOKEN_REAL,      /* value holds a double's bits */
    TOKEN_STRING,
    TOKEN_MARK,
} TokenKind;

typedef struct {
    TokenKind kind;
    const char *text;
    size_t length;
    int line;
    uint64_t value;
} Token;

typedef struct {
    Escape *escape;
    const char *at, *end;
    int line;
    Token token; /* the next one */
} Lexer;

/* The arguments that "%.*s" needs to show the start of a token. */
#define SHOWN(token) (int)((token).length < 60 ? (token).length : 60), (token).text

void lexer_start(Lexer *lexer, Escape *escape, const char *text, size_t bytes);
_Noreturn void lexer_fail(const Lexer *lexer, int line, const char *format, ...) PRINTF(3);
_Noreturn void lexer_unexpected(const Lexer *lexer, const char *wanted);

bool token_is(const Token *token, const char *text);

/* These take the next token. */
Token lexer_next(Lexer *lexer);
bool lexer_accept(Lexer *lexer, const char *text);
void lexer_expect(Lexer *lexer, const char *text);
Token lexer_word(Lexer *lexer);
uint32_t lexer_count(Lexer *lexer, uint32_t lowest, uint32_t highest);

void lexer_skip_line(Lexer *lexer, int line);

/* Skips past the next `;`, or past the `}` that closes the next `{` if that comes first. */
void lexer_skip_item(Lexer *lexer);
