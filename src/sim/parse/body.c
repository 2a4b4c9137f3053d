/* The body of an entry: declarations, labels, blocks and instructions. */
#include "src/sim/parse/decode.h"
#include "src/sim/parse/parser.h"

enum {
    MAX_OPERANDS = 16,
    MAX_RANGE = 9999999,
    MAX_ALIGNMENT = 1 << 16,
    MAX_VARIABLE_BYTES = 1 << 30,
    MAX_LOCAL_BYTES = 1 << 16,
    MAX_BRANCH_TARGETS = 1024,
};

char *parser_copy(Parser *parser, Token token)
{
    return memcpy(heap_alloc(parser->heap, token.length + 1), token.text, token.length);
}

static Type accept_type(Parser *parser)
{
    Token name = parser->lexer.token;
    if (name.kind != TOKEN_DIRECTIVE)
        return TYPE_NONE;
    name.text++;
    name.length--;
    for (Type type = TYPE_PRED; type < TYPE_COUNT; type++)
        if (token_is(&name, type_info[type].name)) {
            lexer_next(&parser->lexer);
            return type;
        }
    return TYPE_NONE;
}

static Type parse_type(Parser *parser)
{
    Type type = accept_type(parser);
    if (!type)
        lexer_unexpected(&parser->lexer, "a scalar type");
    return type;
}

/* Returns 0 if none is stated. */
static uint32_t parse_alignment(Lexer *lexer)
{
    if (!lexer_accept(lexer, ".align"))
        return 0;
    int line = lexer->token.line;
    uint32_t alignment = lexer_count(lexer, 1, MAX_ALIGNMENT);
    if (alignment & (alignment - 1))
        lexer_fail(lexer, line, "an alignment must be a power of two");
    return alignment;
}

Variable parse_variable(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    Variable variable = {.alignment = parse_alignment(lexer)};
    variable.bytes = (type_info[parse_type(parser)].bits + 7U) / 8;
    if (variable.alignment < variable.bytes)
        variable.alignment = variable.bytes;
    if (lexer_accept(lexer, ".ptr")) { /* what follows describes what it points at */
        if (lexer->token.kind == TOKEN_DIRECTIVE && !token_is(&lexer->token, ".align"))
            lexer_next(lexer);
        parse_alignment(lexer);
    }
    variable.name = lexer_word(lexer);
    while (variable.bytes && lexer_accept(lexer, "[")) {
        bool open = token_is(&lexer->token, "]");
        variable.bytes *= open ? 0 : lexer_count(lexer, 0, MAX_VARIABLE_BYTES / variable.bytes);
        lexer_expect(lexer, "]");
    }
    return variable;
}

static void parse_registers(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    Operand operand = {.kind = OPERAND_REGISTER, .bits = type_info[parse_type(parser)].bits};
    do {
        Token name = lexer_word(lexer);
        bool range = lexer_accept(lexer, "<");
        Symbol *symbol = parser_declare(parser, name, range ? SYMBOL_RANGE : SYMBOL_REGISTER);
        symbol->operand = operand;
        if (range) {
            symbol->count = lexer_count(lexer, 0, MAX_RANGE);
            lexer_expect(lexer, ">");
        }
    } while (lexer_accept(lexer, ","));
    lexer_expect(lexer, ";");
}

static void parse_local(Parser *parser)
{
    Variable variable = parse_variable(parser);
    uint32_t offset = align_up(parser->program->local_bytes, variable.alignment);
    if (offset + variable.bytes > MAX_LOCAL_BYTES)
        lexer_fail(&parser->lexer, variable.name.line, "more than %d bytes of local memory",
                   MAX_LOCAL_BYTES);
    parser->program->local_bytes = offset + variable.bytes;
    parser_declare_address(parser, variable.name, offset);
    lexer_expect(&parser->lexer, ";");
}

bool parse_declaration(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    int line = lexer->token.line;
    lexer_accept(lexer, ".extern");
    if (lexer_accept(lexer, ".shared")) {
        Variable variable = parse_variable(parser);
        Symbol *symbol = parser_declare(parser, variable.name, SYMBOL_SHARED);
        symbol->count = variable.bytes;
        symbol->alignment = variable.alignment;
        lexer_expect(lexer, ";");
    } else if (lexer_accept(lexer, ".global") || lexer_accept(lexer, ".const") ||
               lexer_accept(lexer, ".param")) {
        /* Compilers leave these for calls and assertions. They get no memory: a use is a fault. */
        parser_declare_address(parser, parse_variable(parser).name, 0);
        lexer_skip_item(lexer);
        lexer_accept(lexer, ";");
    } else if (lexer_accept(lexer, ".pragma")) {
        lexer_skip_item(lexer);
    } else if (lexer_accept(lexer, ".loc") || lexer_accept(lexer, ".file")) {
        lexer_skip_line(lexer, line);
    } else {
        return false;
    }
    return true;
}

static void parse_label(Parser *parser, Token name)
{
    Lexer *lexer = &parser->lexer;
    Operand label = {.kind = OPERAND_LABEL, .value = parser->program->length};
    if (lexer_accept(lexer, ".branchtargets")) {
        do {
            Operand target = parser_use(parser, lexer_word(lexer));
            if (target.kind != OPERAND_LABEL || label.count == MAX_BRANCH_TARGETS)
                lexer_fail(lexer, name.line, "expected at most %d labels", MAX_BRANCH_TARGETS);
            APPEND(parser->heap, label.items, label.count, target);
        } while (lexer_accept(lexer, ","));
        lexer_expect(lexer, ";");
    }
    parser_declare(parser, name, label.count ? SYMBOL_TARGETS : SYMBOL_OPERAND)->operand = label;
}

static const Operand *parse_guard(Parser *parser)
{
    Operand *guard = heap_alloc(parser->heap, sizeof *guard);
    bool negated = lexer_accept(&parser->lexer, "!");
    Token name = lexer_word(&parser->lexer);
    *guard = parser_use(parser, name);
    guard->negated = negated;
    if (guard->bits != 1)
        lexer_fail(&parser->lexer, name.line, "`%.*s` is not a declared predicate", SHOWN(name));
    return guard;
}

static void parse_instruction(Parser *parser, const Operand *guard, Token opcode)
{
    Lexer *lexer = &parser->lexer;
    Instr instr = {.guard = guard, .line = opcode.line, .opcode = parser_copy(parser, opcode)};
    if (token_is(&opcode, "call") || token_is(&opcode, "call.uni")) {
        lexer_skip_item(lexer);
    } else if (!lexer_accept(lexer, ";")) {
        do {
            if (instr.operand_count == MAX_OPERANDS)
                lexer_unexpected(lexer, "fewer operands");
            Operand operand = parse_operand(parser);
            APPEND(parser->heap, instr.operands, instr.operand_count, operand);
        } while (lexer_accept(lexer, ","));
        lexer_expect(lexer, ";");
    }
    APPEND(parser->heap, parser->program->code, parser->program->length, instr);
}

static void parse_statement(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    if (lexer_accept(lexer, "{")) {
        parser_open_block(parser);
    } else if (lexer_accept(lexer, "}")) {
        parser_close_block(parser);
    } else if (lexer_accept(lexer, ".reg")) {
        parse_registers(parser);
    } else if (lexer_accept(lexer, ".local")) {
        parse_local(parser);
    } else if (lexer_accept(lexer, "@")) {
        const Operand *guard = parse_guard(parser);
        parse_instruction(parser, guard, lexer_word(lexer));
    } else if (lexer->token.kind == TOKEN_WORD) {
        Token word = lexer_next(lexer);
        if (lexer_accept(lexer, ":"))
            parse_label(parser, word);
        else
            parse_instruction(parser, NULL, word);
    } else if (!lexer_accept(lexer, ";") && !parse_declaration(parser)) {
        lexer_unexpected(lexer, "an instruction, a declaration or `}`");
    }
}

void parse_body(Parser *parser)
{
    Program *program = parser->program;
    Instr last = {.opcode = "exit"};
    lexer_expect(&parser->lexer, "{");
    parser_open_block(parser);
    while (parser->block != parser->entry_block) {
        last.line = parser->lexer.token.line;
        parse_statement(parser);
    }
    APPEND(parser->heap, program->code, program->length, last);

    for (Instr *instr = program->code; instr < program->code + program->length; instr++) {
        for (uint32_t i = 0; i < instr->operand_count; i++)
            parser_resolve_label(parser, &instr->operands[i]);
        decode_instruction(parser->heap, parser->target, instr);
        for (uint32_t i = 0; i < instr->operand_count; i++)
            parser_fill_rows(parser, &instr->operands[i]);
    }
    families_review(parser->heap, program);
}
