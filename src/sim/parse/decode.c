#include "src/sim/parse/decode.h"

enum { MAX_OPCODE = 256 };

void decode_fail(const Decoder *decoder, const char *format, ...)
{
    Report *report = decoder->heap->escape->report;
    va_list arguments;
    va_start(arguments, format);
    report_begin(report, FAULT_SYNTAX, decoder->instr->line);
    report_add(report, "%.*s: ", MAX_OPCODE, decoder->instr->opcode);
    report_add_list(report, format, arguments);
    va_end(arguments);
    report_throw(decoder->heap->escape);
}

/* The place of a word in "a|b|c", or -1. */
static int index_in(const char *names, const char *word)
{
    size_t length = strlen(word);
    for (int index = 0;; index++) {
        const char *end = strchrnul(names, '|');
        if ((size_t)(end - names) == length && memcmp(names, word, length) == 0)
            return index;
        if (!*end)
            return -1;
        names = end + 1;
    }
}

int decode_choice(Decoder *decoder, const char *names)
{
    for (int i = 0; i < decoder->modifier_count; i++) {
        int index = decoder->modifiers[i] ? index_in(names, decoder->modifiers[i]) : -1;
        if (index >= 0) {
            decoder->modifiers[i] = NULL;
            return index;
        }
    }
    return -1;
}

int decode_required_choice(Decoder *decoder, const char *names)
{
    int index = decode_choice(decoder, names);
    if (index < 0)
        decode_fail(decoder, "it needs the modifier %s", names);
    return index;
}

bool decode_flag(Decoder *decoder, const char *name)
{
    return decode_choice(decoder, name) >= 0;
}

void decode_require(Decoder *decoder, const char *name)
{
    decode_required_choice(decoder, name);
}

const char *decode_prefixed(Decoder *decoder, const char *prefix)
{
    for (int i = 0; i < decoder->modifier_count; i++) {
        const char *modifier = decoder->modifiers[i];
        if (modifier && strncmp(modifier, prefix, strlen(prefix)) == 0) {
            decoder->modifiers[i] = NULL;
            return modifier + strlen(prefix);
        }
    }
    return NULL;
}

/* Finds the first modifier that names a type, and leaves it there. */
static Type find_type(const Decoder *decoder, int *index)
{
    for (*index = 0; *index < decoder->modifier_count; ++*index)
        for (Type type = TYPE_PRED; decoder->modifiers[*index] && type < TYPE_COUNT; type++)
            if (strcmp(decoder->modifiers[*index], type_info[type].name) == 0)
                return type;
    return TYPE_NONE;
}

Type decode_peek_type(const Decoder *decoder)
{
    int index = 0;
    return find_type(decoder, &index);
}

Type decode_type(Decoder *decoder, TypeSet allowed)
{
    int index = 0;
    Type type = find_type(decoder, &index);
    if (!type)
        decode_fail(decoder, "a type is missing");
    if (!type_in(type, allowed))
        decode_fail(decoder, "the type .%s does not fit here", type_info[type].name);
    decoder->modifiers[index] = NULL;
    return type;
}

Space decode_space(Decoder *decoder)
{
    static const Space spaces[] = {SPACE_GENERIC, SPACE_GLOBAL,  SPACE_SHARED,
                                   SPACE_SHARED,  SPACE_CLUSTER, SPACE_PARAM,
                                   SPACE_PARAM,   SPACE_LOCAL,   SPACE_CONST};
    return spaces[1 + decode_choice(decoder, "global|shared|shared::cta|shared::cluster|"
                                             "param|param::entry|local|const")];
}

Ordering decode_ordering(Decoder *decoder, Ordering unsaid)
{
    enum { WEAK, RELAXED, VOLATILE, ACQUIRE, RELEASE, BOTH };
    int meaning = decode_choice(decoder, "weak|relaxed|volatile|acquire|release|acq_rel|sc");
    int scope = decode_choice(decoder, "cta|cluster|gpu|sys");
    Ordering ordering = unsaid;
    if (meaning >= 0) {
        ordering.strong = meaning != WEAK;
        ordering.acquire = meaning == ACQUIRE || meaning >= BOTH;
        ordering.release = meaning >= RELEASE;
    }
    if (scope >= 0)
        ordering.scope = scope < SCOPE_GPU ? (Scope)scope : SCOPE_GPU;
    return ordering;
}

void decode_aligned(Decoder *decoder)
{
    decode_require(decoder, "sync");
    decode_require(decoder, "aligned");
    decoder->instr->convergence = CONVERGE_WARP;
}

int decode_vector(Decoder *decoder)
{
    return 1 << (1 + decode_choice(decoder, "v2|v4|v8"));
}

static bool is_target(const Operand *operand)
{
    return operand->kind == OPERAND_REGISTER && !operand->read_only;
}

static bool is_source(const Operand *operand)
{
    return operand->kind == OPERAND_CONSTANT ||
           (operand->kind == OPERAND_REGISTER && operand->slot != SINK_SLOT);
}

static bool is_list(Decoder *decoder, Operand *operand, OperandKind kind,
                    bool (*fits)(const Operand *))
{
    if (fits(operand)) {
        Operand *item = heap_alloc(decoder->heap, sizeof *item);
        *item = *operand;
        *operand = (Operand){.kind = kind, .count = 1, .items = item};
    }
    for (uint32_t i = 0; i < operand->count; i++)
        if (!fits(&operand->items[i]))
            return false;
    return operand->kind == kind;
}

/* Returns NULL if the operand fits its letter, or else what it should be. */
static const char *misfit(Decoder *decoder, Operand *operand, char letter)
{
    bool address = operand->kind == OPERAND_ADDRESS;
    switch (letter) {
    case 'd':
        return is_target(operand) ? NULL : "a register to write";
    case 's':
        return is_source(operand) ? NULL : "a register or a constant";
    case 'i':
        return operand->kind == OPERAND_CONSTANT && !operand->real ? NULL : "an integer constant";
    case 'D':
        return is_list(decoder, operand, OPERAND_VECTOR, is_target) ? NULL : "registers to write";
    case 'S':
        return is_list(decoder, operand, OPERAND_VECTOR, is_source) ? NULL : "a vector of values";
    case 'p':
        return is_list(decoder, operand, OPERAND_PAIR, is_target) ? NULL : "a register or a pair";
    case 'a':
        return address && operand->count == 0 ? NULL : "an address";
    case 't':
        return address && operand->count > 0 ? NULL : "a tensor map with coordinates";
    default:
        return operand->kind == OPERAND_LABEL ? NULL : "a label";
    }
}

void decode_operands(Decoder *decoder, const char *pattern)
{
    const Instr *instr = decoder->instr;
    size_t fewest = strcspn(pattern, "?");
    size_t most = strlen(pattern) - (pattern[fewest] == '?');
    if (instr->operand_count < fewest || instr->operand_count > most)
        decode_fail(decoder, "it takes %s%zu operands, not %u", most > fewest ? "up to " : "", most,
                    instr->operand_count);
    for (uint32_t i = 0; i < instr->operand_count; i++) {
        const char *wanted = misfit(decoder, &instr->operands[i], pattern[i + (i >= fewest)]);
        if (wanted)
            decode_fail(decoder, "operand %u must be %s", i + 1, wanted);
    }
}

void decode_length(const Decoder *decoder, int index, uint32_t count)
{
    uint32_t found = decoder->instr->operands[index].count;
    if (found != count)
        decode_fail(decoder, "operand %d must have %u items, not %u", index + 1, count, found);
}

void decode_halves(Decoder *decoder, int index)
{
    Operand *vector = &decoder->instr->operands[index];
    Operand whole = vector->items[0];
    if (vector->count != 1 || whole.bits != 128)
        decode_fail(decoder, "operand %d must be a .b128 register", index + 1);
    vector->items = heap_alloc(decoder->heap, 2 * sizeof whole);
    for (vector->count = 0; vector->count < 2; vector->count++)
        vector->items[vector->count] =
            (Operand){OPERAND_REGISTER, whole.slot + vector->count, .bits = 64};
}

void *decode_form(Decoder *decoder, size_t bytes)
{
    void *form = heap_alloc(decoder->heap, bytes);
    decoder->instr->form = form;
    return form;
}

static const Opcode *find_opcode(const char *text)
{
    const Opcode *best = NULL;
    size_t best_length = 0;
    for (const Opcode *const *family = families; *family; family++)
        for (const Opcode *opcode = *family; opcode->name; opcode++) {
            size_t length = opcode->name[0] == text[0] ? strlen(opcode->name) : 0;
            if (length > best_length && strncmp(text, opcode->name, length) == 0 &&
                (text[length] == '.' || text[length] == '\0')) {
                best = opcode;
                best_length = length;
            }
        }
    return best;
}

/* Cuts ".a.b.c" into words, in place. */
static void split_modifiers(Decoder *decoder, char *text)
{
    while (*text) {
        if (decoder->modifier_count == MAX_MODIFIERS)
            decode_fail(decoder, "it has too many modifiers");
        *text++ = '\0';
        decoder->modifiers[decoder->modifier_count++] = text;
        text = strchrnul(text, '.');
    }
}

static void convert_literal(const Decoder *decoder, Operand *operand)
{
    if (!operand->real)
        return;
    Type type = decoder->literal_type ? decoder->literal_type : decoder->instr->type;
    if (!type_in(type, ONLY(F64) | ONLY(B64)))
        operand->value = float_bits((float)double_from_bits(operand->value));
    operand->real = false;
}

void decode_instruction(Heap *heap, ModuleTarget target, Instr *instr)
{
    Decoder decoder = {.heap = heap, .target = target, .instr = instr};
    const Opcode *opcode = find_opcode(instr->opcode);
    if (!opcode || strlen(instr->opcode) >= MAX_OPCODE)
        decode_fail(&decoder, "the simulator does not know this instruction");
    if (target.sm < opcode->sm)
        decode_fail(&decoder, "it needs sm_%d, but the target is sm_%d", opcode->sm, target.sm);

    char text[MAX_OPCODE];
    const char *modifiers = instr->opcode + strlen(opcode->name);
    split_modifiers(&decoder, memcpy(text, modifiers, strlen(modifiers) + 1));
    decoder.variant = opcode->variant;
    opcode->decode(&decoder);
    for (int i = 0; i < decoder.modifier_count; i++)
        if (decoder.modifiers[i])
            decode_fail(&decoder, "the simulator does not know .%s here", decoder.modifiers[i]);

    for (uint32_t i = 0; i < instr->operand_count; i++) {
        convert_literal(&decoder, &instr->operands[i]);
        for (uint32_t j = 0; j < instr->operands[i].count; j++)
            convert_literal(&decoder, &instr->operands[i].items[j]);
    }
}
