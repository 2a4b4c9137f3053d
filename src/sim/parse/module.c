/* A module: its header, and its entries with their parameters and directives. */
#include "src/sim/parse/parser.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_TEXT_BYTES = 1 << 26, MAX_REGISTERS = 256 };

struct Module {
    Heap heap;
    ModuleTarget target;
    Entry *entries;
    size_t entry_count;
};

static void parse_target(Parser *parser)
{
    Token name = lexer_word(&parser->lexer);
    const char *text = parser_copy(parser, name);
    char *rest = NULL;
    long sm = strncmp(text, "sm_", 3) == 0 ? strtol(text + 3, &rest, 10) : 0;
    if (sm < 10 || sm > 999 || (*rest && strcmp(rest, "a") != 0 && strcmp(rest, "f") != 0))
        lexer_fail(&parser->lexer, name.line, "`%.*s` is not a target", SHOWN(name));
    parser->target.sm = (int)sm;
    parser->target.suffix = *rest;
    while (lexer_accept(&parser->lexer, ","))
        lexer_word(&parser->lexer);
}

static void parse_header(Parser *parser)
{
    Lexer *lexer = &parser->lexer;
    lexer_expect(lexer, ".version");
    double version = double_from_bits(lexer->token.value);
    if (lexer->token.kind != TOKEN_REAL || !(version >= 1 && version < 100))
        lexer_unexpected(lexer, "a version such as 8.6");
    parser->target.version = (int)lround(version * 10);
    lexer_next(lexer);
    lexer_expect(lexer, ".target");
    parse_target(parser);
    lexer_expect(lexer, ".address_size");
    lexer_expect(lexer, "64");
}

static void parse_params(Parser *parser, Entry *entry)
{
    Lexer *lexer = &parser->lexer;
    Param *params = NULL;
    if (!lexer_accept(lexer, "(") || lexer_accept(lexer, ")"))
        return;
    do {
        lexer_expect(lexer, ".param");
        Variable variable = parse_variable(parser);
        Param param = {parser_copy(parser, variable.name),
                       align_up(entry->param_bytes, variable.alignment), variable.bytes};
        entry->param_bytes = param.offset + param.bytes;
        if (entry->param_bytes > MAX_PARAM_BYTES)
            lexer_fail(lexer, variable.name.line, "more than %d bytes of parameters",
                       MAX_PARAM_BYTES);
        parser_declare_address(parser, variable.name, param.offset);
        APPEND(parser->heap, params, entry->param_count, param);
    } while (lexer_accept(lexer, ","));
    lexer_expect(lexer, ")");
    entry->params = params;
}

static Dim3 parse_dimensions(Lexer *lexer)
{
    Dim3 size = {lexer_count(lexer, 1, MAX_THREADS), 1, 1};
    if (lexer_accept(lexer, ","))
        size.y = lexer_count(lexer, 1, MAX_THREADS);
    if (lexer_accept(lexer, ","))
        size.z = lexer_count(lexer, 1, MAX_THREADS);
    return size;
}

static void parse_tuning(Lexer *lexer, Entry *entry)
{
    for (;;) {
        if (lexer_accept(lexer, ".maxntid"))
            entry->max_threads = parse_dimensions(lexer);
        else if (lexer_accept(lexer, ".reqntid"))
            entry->required_threads = parse_dimensions(lexer);
        else if (lexer_accept(lexer, ".reqnctapercluster"))
            entry->required_cluster = parse_dimensions(lexer);
        else if (lexer_accept(lexer, ".maxnreg"))
            entry->max_registers = lexer_count(lexer, 1, MAX_REGISTERS);
        else if (lexer_accept(lexer, ".minnctapersm"))
            entry->min_ctas_per_sm = lexer_count(lexer, 1, WARP_SIZE);
        else if (lexer_accept(lexer, ".maxclusterrank"))
            entry->max_cluster_rank = lexer_count(lexer, 1, MAX_CLUSTER);
        else if (lexer_accept(lexer, ".explicitcluster"))
            entry->explicit_cluster = true;
        else if (lexer_accept(lexer, ".pragma"))
            lexer_skip_item(lexer);
        else
            return;
    }
}

static void parse_entry(Parser *parser, Module *module)
{
    Token name = lexer_word(&parser->lexer);
    parser_declare_address(parser, name, 0);
    Program *program = heap_alloc(parser->heap, sizeof *program);
    program->slot_count = SINK_SLOT + 2; /* the sink can stand for a .b128 */
    Entry entry = {.name = parser_copy(parser, name), .program = program};
    APPEND(parser->heap, module->entries, module->entry_count, entry);

    parser_open_block(parser);
    parser->entry = &module->entries[module->entry_count - 1];
    parser->program = program;
    parser->entry_block = parser->block;
    parser->dynamic_alignment = 16;
    parse_params(parser, parser->entry);
    parse_tuning(&parser->lexer, parser->entry);
    parse_body(parser);
    parser_close_block(parser);
    program->dynamic_shared_start =
        align_up(SHARED_BASE + parser->entry->static_shared_bytes, parser->dynamic_alignment);
}

static void parse_module(Parser *parser, Module *module, size_t bytes)
{
    Lexer *lexer = &parser->lexer;
    if (bytes > MAX_TEXT_BYTES)
        lexer_fail(lexer, 1, "the text is longer than %d bytes", MAX_TEXT_BYTES);
    parser->bucket_count = bytes / 32 + 1;
    parser->buckets = heap_alloc(&parser->scratch, parser->bucket_count * sizeof(Symbol *));
    parser_open_block(parser);
    parse_header(parser);
    module->target = parser->target;
    while (lexer->token.kind != TOKEN_END) {
        if (lexer_accept(lexer, ".visible") || lexer_accept(lexer, ".weak") ||
            lexer_accept(lexer, ".extern"))
            continue;
        if (lexer_accept(lexer, ".entry"))
            parse_entry(parser, module);
        else if (lexer_accept(lexer, ".func") || lexer_accept(lexer, ".section"))
            lexer_skip_item(lexer);
        else if (!parse_declaration(parser))
            lexer_unexpected(lexer, "an entry or a variable");
    }
}

static bool try_parse(Parser *parser, Module *module, const char *text, size_t bytes)
{
    if (setjmp(module->heap.escape->jump))
        return false;
    lexer_start(&parser->lexer, module->heap.escape, text, bytes);
    parse_module(parser, module, bytes);
    return true;
}

Module *module_parse(const char *text, size_t bytes, Report *report)
{
    Escape escape = {.report = report};
    Module *module = calloc(1, sizeof *module);
    report_begin(report, module ? FAULT_NONE : FAULT_NO_MEMORY, 0);
    if (!module) {
        report_add(report, "the simulator is out of memory");
        return NULL;
    }
    module->heap.escape = &escape;
    Parser parser = {.heap = &module->heap, .scratch = {.escape = &escape}};
    bool parsed = try_parse(&parser, module, text, bytes);
    heap_clear(&parser.scratch);
    module->heap.escape = NULL;
    if (parsed)
        return module;
    module_free(module);
    return NULL;
}

void module_free(Module *module)
{
    if (module)
        heap_clear(&module->heap);
    free(module);
}

ModuleTarget module_target(const Module *module)
{
    return module->target;
}

const Entry *module_entry_at(const Module *module, size_t index)
{
    return index < module->entry_count ? &module->entries[index] : NULL;
}

const Entry *module_entry(const Module *module, const char *name)
{
    for (size_t i = 0; i < module->entry_count; i++)
        if (strcmp(module->entries[i].name, name) == 0)
            return &module->entries[i];
    return NULL;
}
