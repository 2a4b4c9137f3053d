#include "src/sim/parse/lexer.h"

#include "src/sim/number.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

void lexer_fail(const Lexer *lexer, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report_begin(lexer->escape->report, FAULT_SYNTAX, line);
    report_add_list(lexer->escape->report, format, arguments);
    va_end(arguments);
    report_throw(lexer->escape);
}

void lexer_unexpected(const Lexer *lexer, const char *wanted)
{
    const Token *token = &lexer->token;
    if (token->kind == TOKEN_END)
        lexer_fail(lexer, token->line, "expected %s, but the text ends", wanted);
    lexer_fail(lexer, token->line, "expected %s, not `%.*s`", wanted, SHOWN(*token));
}

static char peek(const Lexer *lexer, size_t ahead)
{
    if ((size_t)(lexer->end - lexer->at) <= ahead)
        return '\0';
    return lexer->at[ahead];
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_in_name(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$';
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static void skip_to(Lexer *lexer, const char *to)
{
    for (; lexer->at < to; lexer->at++)
        lexer->line += *lexer->at == '\n';
}

/* Where `text` next ends, searching from `ahead` bytes on; NULL if nowhere. */
static const char *end_of(const Lexer *lexer, size_t ahead, const char *text)
{
    const char *from = lexer->at + ahead;
    const char *found = memmem(from, (size_t)(lexer->end - from), text, strlen(text));
    return found ? found + strlen(text) : NULL;
}

static void skip_blanks(Lexer *lexer)
{
    for (;;) {
        const char *to = NULL;
        if (is_one_of(peek(lexer, 0), " \t\r\n\f\v")) {
            to = lexer->at + 1;
        } else if (peek(lexer, 0) == '/' && peek(lexer, 1) == '/') {
            to = end_of(lexer, 2, "\n");
            to = to ? to : lexer->end;
        } else if (peek(lexer, 0) == '/' && peek(lexer, 1) == '*') {
            to = end_of(lexer, 2, "*/");
            if (!to)
                lexer_fail(lexer, lexer->line, "the comment is never closed");
        } else {
            return;
        }
        skip_to(lexer, to);
    }
}

static void scan_name(Lexer *lexer, bool with_dots)
{
    for (lexer->at++;; lexer->at++) {
        char c = peek(lexer, 0);
        if (c == ':' && peek(lexer, 1) == ':')
            lexer->at++;
        else if (!is_in_name(c) && !(with_dots && c == '.'))
            return;
    }
}

static double read_real(const char *digits, char **rest)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL); /* glibc does not allocate this one */
    double value = strtod_l(digits, rest, plain);
    freelocale(plain);
    return value;
}

/* Returns false unless all of the digits make a number. */
static bool read_number(Token *token, const char *digits)
{
    char *rest = NULL;
    int prefix = digits[0] == '0' ? digits[1] | ' ' : 0;
    size_t length = strlen(digits);
    errno = 0;
    token->kind = TOKEN_INTEGER;
    if (prefix == 'f' || prefix == 'd') {
        token->kind = prefix == 'd' ? TOKEN_REAL : TOKEN_INTEGER;
        token->value = strtoull(digits + 2, &rest, 16);
        return !*rest && length == (prefix == 'd' ? 18 : 10);
    }
    if (prefix != 'x' && strpbrk(digits, ".eE")) {
        token->kind = TOKEN_REAL;
        token->value = double_bits(read_real(digits, &rest));
        return !*rest;
    }
    token->value = prefix == 'b' ? strtoull(digits + 2, &rest, 2) : strtoull(digits, &rest, 0);
    return errno == 0 && (!*rest || strcmp(rest, "U") == 0);
}

static void scan_number(Lexer *lexer, Token *token)
{
    bool decimal = !is_one_of(peek(lexer, 1), "xXfFdD");
    scan_name(lexer, true);
    if (decimal && is_one_of(lexer->at[-1], "eE") && is_one_of(peek(lexer, 0), "+-"))
        scan_name(lexer, false);
    token->length = (size_t)(lexer->at - token->text);

    char digits[80] = "";
    if (token->length < sizeof digits)
        memcpy(digits, token->text, token->length);
    if (!digits[0] || !read_number(token, digits))
        lexer_fail(lexer, token->line, "`%.*s` is not a number of at most 64 bits", SHOWN(*token));
}

static void scan(Lexer *lexer)
{
    skip_blanks(lexer);
    Token *token = &lexer->token;
    *token = (Token){.text = lexer->at, .line = lexer->line};
    char c = peek(lexer, 0);
    if (lexer->at == lexer->end) {
        token->kind = TOKEN_END;
    } else if (is_digit(c)) {
        scan_number(lexer, token);
    } else if (is_in_name(c) || c == '%' || c == '.') {
        token->kind = c == '.' ? TOKEN_DIRECTIVE : TOKEN_WORD;
        scan_name(lexer, c != '.');
    } else if (c == '"') {
        const char *to = end_of(lexer, 1, "\"");
        if (!to)
            lexer_fail(lexer, lexer->line, "the string is never closed");
        token->kind = TOKEN_STRING;
        skip_to(lexer, to);
    } else if (is_one_of(c, "{}[]()<>,;:@!|+-*=~")) {
        token->kind = TOKEN_MARK;
        lexer->at++;
    } else {
        lexer_fail(lexer, lexer->line, "stray byte 0x%02x", (unsigned char)c);
    }
    token->length = (size_t)(lexer->at - token->text);
}

void lexer_start(Lexer *lexer, Escape *escape, const char *text, size_t bytes)
{
    *lexer = (Lexer){.escape = escape, .at = text, .end = text + bytes, .line = 1};
    scan(lexer);
}

bool token_is(const Token *token, const char *text)
{
    return token->length == strlen(text) && memcmp(token->text, text, token->length) == 0;
}

Token lexer_next(Lexer *lexer)
{
    Token token = lexer->token;
    if (token.kind == TOKEN_END)
        lexer_unexpected(lexer, "more");
    scan(lexer);
    return token;
}

bool lexer_accept(Lexer *lexer, const char *text)
{
    if (!token_is(&lexer->token, text))
        return false;
    scan(lexer);
    return true;
}

void lexer_expect(Lexer *lexer, const char *text)
{
    if (lexer_accept(lexer, text))
        return;
    char quoted[32];
    (void)snprintf(quoted, sizeof quoted, "`%s`", text);
    lexer_unexpected(lexer, quoted);
}

Token lexer_word(Lexer *lexer)
{
    if (lexer->token.kind != TOKEN_WORD)
        lexer_unexpected(lexer, "a name");
    return lexer_next(lexer);
}

uint32_t lexer_count(Lexer *lexer, uint32_t lowest, uint32_t highest)
{
    const Token *token = &lexer->token;
    if (token->kind != TOKEN_INTEGER || token->value < lowest || token->value > highest) {
        char wanted[64];
        (void)snprintf(wanted, sizeof wanted, "a number from %u to %u", lowest, highest);
        lexer_unexpected(lexer, wanted);
    }
    return (uint32_t)lexer_next(lexer).value;
}

void lexer_skip_line(Lexer *lexer, int line)
{
    while (lexer->token.kind != TOKEN_END && lexer->token.line == line)
        scan(lexer);
}

void lexer_skip_item(Lexer *lexer)
{
    for (size_t depth = 0;;) {
        Token token = lexer_next(lexer);
        if (token_is(&token, "{"))
            depth++;
        else if (depth == 0 ? token_is(&token, ";") : token_is(&token, "}") && --depth == 0)
            return;
    }
}
