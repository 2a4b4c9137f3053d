/* Names, in nested blocks. Registers and shared variables get their place on first use. */
#include "src/sim/parse/parser.h"

enum { MAX_DEPTH = 64, MAX_SLOTS = 1 << 16, MAX_INDEX_DIGITS = 7 };

static const char *const special_names[] = {
    [SPECIAL_TID] = "%tid",
    [SPECIAL_NTID] = "%ntid",
    [SPECIAL_CTAID] = "%ctaid",
    [SPECIAL_NCTAID] = "%nctaid",
    [SPECIAL_CLUSTERID] = "%clusterid",
    [SPECIAL_NCLUSTERID] = "%nclusterid",
    [SPECIAL_CLUSTER_CTAID] = "%cluster_ctaid",
    [SPECIAL_CLUSTER_NCTAID] = "%cluster_nctaid",
    [SPECIAL_CLUSTER_CTARANK] = "%cluster_ctarank",
    [SPECIAL_CLUSTER_NCTARANK] = "%cluster_nctarank",
    [SPECIAL_IS_EXPLICIT_CLUSTER] = "%is_explicit_cluster",
    [SPECIAL_LANEID] = "%laneid",
    [SPECIAL_WARPID] = "%warpid",
    [SPECIAL_LANEMASK_EQ] = "%lanemask_eq",
    [SPECIAL_LANEMASK_LT] = "%lanemask_lt",
    [SPECIAL_LANEMASK_LE] = "%lanemask_le",
    [SPECIAL_LANEMASK_GT] = "%lanemask_gt",
    [SPECIAL_LANEMASK_GE] = "%lanemask_ge",
    [SPECIAL_SMID] = "%smid",
    [SPECIAL_NSMID] = "%nsmid",
    [SPECIAL_DYNAMIC_SMEM_SIZE] = "%dynamic_smem_size",
};

void parser_open_block(Parser *parser)
{
    Braces *block = heap_alloc(&parser->scratch, sizeof *block);
    *block = (Braces){parser->block, parser->block ? parser->block->depth + 1 : 0};
    if (block->depth > MAX_DEPTH)
        lexer_fail(&parser->lexer, parser->lexer.token.line, "blocks nest more than %d deep",
                   MAX_DEPTH);
    parser->block = block;
}

void parser_close_block(Parser *parser)
{
    parser->block = parser->block->outer;
}

static Symbol **bucket_of(const Parser *parser, const Braces *block, Token name)
{
    uint64_t hash = (uintptr_t)block;
    for (size_t i = 0; i < name.length; i++)
        hash = (hash ^ (uint8_t)name.text[i]) * 0x9e3779b97f4a7c15U;
    return &parser->buckets[(hash >> 32) % parser->bucket_count];
}

static Symbol *find_in(const Parser *parser, const Braces *block, Token name, bool range)
{
    for (Symbol *symbol = *bucket_of(parser, block, name); symbol; symbol = symbol->next)
        if (symbol->block == block && (symbol->kind == SYMBOL_RANGE) == range &&
            symbol->name.length == name.length &&
            memcmp(symbol->name.text, name.text, name.length) == 0)
            return symbol;
    return NULL;
}

static Symbol *add_to(Parser *parser, const Braces *block, Token name, SymbolKind kind)
{
    Symbol **bucket = bucket_of(parser, block, name);
    Symbol *symbol = heap_alloc(&parser->scratch, sizeof *symbol);
    *symbol = (Symbol){.kind = kind, .name = name, .block = block, .next = *bucket};
    return *bucket = symbol;
}

Symbol *parser_declare(Parser *parser, Token name, SymbolKind kind)
{
    const Symbol *earlier = find_in(parser, parser->block, name, kind == SYMBOL_RANGE);
    if (earlier)
        lexer_fail(&parser->lexer, name.line, "`%.*s` is already declared, at line %d", SHOWN(name),
                   earlier->name.line);
    return add_to(parser, parser->block, name, kind);
}

void parser_declare_address(Parser *parser, Token name, uint64_t address)
{
    parser_declare(parser, name, SYMBOL_OPERAND)->operand =
        (Operand){.kind = OPERAND_CONSTANT, .value = address, .bits = 64};
}

/* Declares %r12 if the block has, for instance, %r<20>. */
static Symbol *find_in_range(Parser *parser, const Braces *block, Token name)
{
    Token stem = name;
    uint32_t index = 0;
    for (uint32_t digits = 1, unit = 1; digits <= MAX_INDEX_DIGITS; digits++, unit *= 10) {
        uint32_t digit = (uint32_t)stem.text[--stem.length] - '0';
        if (stem.length == 0 || digit > 9)
            break;
        index += digit * unit;
        const Symbol *range = find_in(parser, block, stem, true);
        if (range && index < range->count && (digit > 0 || digits == 1)) {
            Symbol *symbol = add_to(parser, block, name, SYMBOL_REGISTER);
            symbol->operand = range->operand;
            return symbol;
        }
    }
    return NULL;
}

static uint32_t new_slots(Parser *parser, uint32_t count)
{
    Program *program = parser->program;
    if (program->slot_count + count > MAX_SLOTS)
        lexer_fail(&parser->lexer, parser->lexer.token.line,
                   "the entry uses more than %d registers", MAX_SLOTS);
    program->slot_count += count;
    return program->slot_count - count;
}

static Operand new_preset(Parser *parser, Special special, uint32_t detail)
{
    Preset preset = {new_slots(parser, 1), special, detail};
    APPEND(parser->heap, parser->program->presets, parser->program->preset_count, preset);
    return (Operand){.kind = OPERAND_REGISTER, .slot = preset.slot, .bits = 32, .read_only = true};
}

static Operand place_shared(Parser *parser, const Symbol *symbol)
{
    if (symbol->count == 0) {
        if (parser->dynamic_alignment < symbol->alignment)
            parser->dynamic_alignment = symbol->alignment;
        return new_preset(parser, SPECIAL_DYNAMIC_SHARED, 0);
    }
    uint32_t offset = align_up(SHARED_BASE + parser->entry->static_shared_bytes, symbol->alignment);
    if ((uint64_t)offset + symbol->count > SHARED_BASE + MAX_SHARED_BYTES)
        lexer_fail(&parser->lexer, symbol->name.line, "`%.*s` does not fit in shared memory",
                   SHOWN(symbol->name));
    parser->entry->static_shared_bytes = offset + symbol->count - SHARED_BASE;
    return new_preset(parser, SPECIAL_STATIC_SHARED, offset);
}

static Operand operand_of(Parser *parser, Symbol *symbol)
{
    if (symbol->kind == SYMBOL_REGISTER)
        symbol->operand.slot = new_slots(parser, symbol->operand.bits > 64 ? 2 : 1);
    if (symbol->kind == SYMBOL_SHARED) {
        Operand address = place_shared(parser, symbol);
        if (!symbol->block->outer) /* each entry places the module's variables anew */
            symbol = add_to(parser, parser->entry_block, symbol->name, SYMBOL_SHARED);
        symbol->operand = address;
    }
    symbol->kind = SYMBOL_OPERAND;
    return symbol->operand;
}

static Symbol *find_special(Parser *parser, Token name)
{
    Token stem = name;
    uint32_t axis = (uint32_t)name.text[name.length - 1] - 'x';
    bool has_axis = name.length > 2 && name.text[name.length - 2] == '.' && axis < 3;
    stem.length -= has_axis ? 2 : 0;
    for (Special special = 0; special < COUNT(special_names); special++)
        if (token_is(&stem, special_names[special]) &&
            has_axis == (special < SPECIAL_CLUSTER_CTARANK)) {
            Symbol *symbol = add_to(parser, parser->entry_block, name, SYMBOL_OPERAND);
            symbol->operand = new_preset(parser, special, has_axis ? axis : 0);
            return symbol;
        }
    return NULL;
}

Operand parser_use(Parser *parser, Token name)
{
    Symbol *symbol = NULL;
    for (const Braces *block = parser->block; block && !symbol; block = block->outer) {
        symbol = find_in(parser, block, name, false);
        symbol = symbol ? symbol : find_in_range(parser, block, name);
    }
    symbol = symbol ? symbol : find_special(parser, name);
    if (symbol && symbol->operand.kind != OPERAND_LABEL)
        return operand_of(parser, symbol);

    /* Even a known label may yet be hidden by one that comes later in an inner block. */
    Reference reference = {name, parser->block};
    APPEND(&parser->scratch, parser->references, parser->reference_count, reference);
    return (Operand){.kind = OPERAND_LABEL, .value = parser->reference_count - 1};
}

static Symbol *find_label(const Parser *parser, const Operand *use)
{
    Reference reference = parser->references[use->value];
    for (const Braces *block = reference.block; block; block = block->outer) {
        Symbol *symbol = find_in(parser, block, reference.name, false);
        if (symbol && symbol->operand.kind == OPERAND_LABEL)
            return symbol;
    }
    lexer_fail(&parser->lexer, reference.name.line, "`%.*s` is not declared",
               SHOWN(reference.name));
}

void parser_resolve_label(Parser *parser, Operand *operand)
{
    if (operand->kind != OPERAND_LABEL)
        return;
    Symbol *label = find_label(parser, operand);
    *operand = label->operand;
    for (uint32_t i = 0; label->kind == SYMBOL_TARGETS && i < operand->count; i++)
        operand->items[i].value = find_label(parser, &operand->items[i])->operand.value;
    label->kind = SYMBOL_OPERAND;
}
