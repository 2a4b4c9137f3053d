/* The operands of instructions. */
#include "src/sim/parse/parser.h"

enum { MAX_VECTOR = 256 };

static Operand parse_literal(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    bool minus = lexer_accept(lexer, "-");
    bool inverted = !minus && lexer_accept(lexer, "~");
    Operand operand = {.kind = OPERAND_CONSTANT, .bits = 64};
    if (lexer_accept(lexer, "WARP_SZ")) {
        operand.value = WARP_SIZE;
    } else if (lexer->token.kind == TOKEN_INTEGER || lexer->token.kind == TOKEN_REAL) {
        operand.real = lexer->token.kind == TOKEN_REAL;
        operand.value = lexer_next(lexer).value;
    } else {
        lexer_unexpected(lexer, "an operand");
    }
    if (minus)
        operand.value = operand.real ? operand.value ^ (uint64_t)1 << 63 : 0 - operand.value;
    if (inverted)
        operand.value = ~operand.value;
    return operand;
}

/* Any number of +constant and -constant. */
static uint64_t parse_offset(Parser *parser)
{
    uint64_t offset = 0;
    while (token_is(&parser->lexer.token, "-") || lexer_accept(&parser->lexer, "+"))
        offset += parse_literal(parser).value;
    return offset;
}

/* A register, a variable's address or a constant; or what may turn out to be a label. */
static Operand parse_atom(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    if (lexer_accept(lexer, "_"))
        return (Operand){.kind = OPERAND_REGISTER, .slot = SINK_SLOT, .bits = 64};
    if (lexer->token.kind != TOKEN_WORD || token_is(&lexer->token, "WARP_SZ"))
        return parse_literal(parser);
    return parser_use(parser, lexer_next(lexer));
}

static Operand parse_value(Parser *parser)
{
    Token token = parser->lexer.token;
    Operand operand = parse_atom(parser);
    if (operand.kind == OPERAND_LABEL)
        lexer_fail(&parser->lexer, token.line, "`%.*s` is not a declared register or variable",
                   SHOWN(token));
    return operand;
}

static void parse_vector(Parser *parser, Operand *vector)
{
    do {
        if (vector->count == MAX_VECTOR)
            lexer_unexpected(&parser->lexer, "the end of so long a vector");
        Operand item = parse_value(parser);
        APPEND(parser->heap, vector->items, vector->count, item);
    } while (lexer_accept(&parser->lexer, ","));
    lexer_expect(&parser->lexer, "}");
}

static Operand parse_address(Parser *parser)
{
    static const uint64_t zeros[WARP_SIZE];
    Lexer *lexer = &parser->lexer;
    Operand address = parse_value(parser);
    if (address.kind == OPERAND_CONSTANT)
        address.row = zeros;
    address.kind = OPERAND_ADDRESS;
    address.real = false;
    address.value += parse_offset(parser);
    if (lexer_accept(lexer, ",")) {
        lexer_expect(lexer, "{");
        parse_vector(parser, &address);
    }
    lexer_expect(lexer, "]");
    return address;
}

Operand parse_operand(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    if (lexer_accept(lexer, "["))
        return parse_address(parser);
    if (lexer_accept(lexer, "{")) {
        Operand vector = {.kind = OPERAND_VECTOR};
        parse_vector(parser, &vector);
        return vector;
    }
    if (lexer_accept(lexer, "!")) {
        Operand predicate = parse_value(parser);
        if (predicate.bits != 1)
            lexer_fail(lexer, lexer->token.line, "`!` needs a predicate");
        predicate.negated = predicate.read_only = true;
        return predicate;
    }
    Operand operand = parse_atom(parser);
    if (operand.kind == OPERAND_CONSTANT && !operand.real)
        operand.value += parse_offset(parser);
    if (operand.kind != OPERAND_REGISTER || !lexer_accept(lexer, "|"))
        return operand;
    Operand pair = {.kind = OPERAND_PAIR, .count = 2};
    pair.items = heap_alloc(parser->heap, 2 * sizeof *pair.items);
    pair.items[0] = operand;
    pair.items[1] = parse_value(parser);
    return pair;
}

static void fill_row(Parser *parser, Operand *operand)
{
    if (operand->kind != OPERAND_CONSTANT)
        return;
    const uint64_t **recent = &parser->recent_rows[operand->value * 0x9e3779b97f4a7c15U >> 56];
    if (!*recent || **recent != operand->value) {
        uint64_t *row = heap_alloc(parser->heap, WARP_SIZE * sizeof *row);
        for (int lane = 0; lane < WARP_SIZE; lane++)
            row[lane] = operand->value;
        *recent = row;
    }
    operand->row = *recent;
}

void parser_fill_rows(Parser *parser, Operand *operand)
{
    fill_row(parser, operand);
    for (uint32_t i = 0; i < operand->count; i++)
        fill_row(parser, &operand->items[i]);
}
