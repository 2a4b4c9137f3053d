/* Instructions and registers: how an expression becomes lines. */
#include "emit/ptx/statement.h"

#include <stdio.h>

#include "emit/ptx/writer.h"
#include "src/base/hash.h"

enum { MAX_OPERANDS = 13, MAX_LIST = 16, MAX_SUFFIX = 16 };

static const char *const type_names[] = {"b32", "b64", "f32", "b16", "pred"};

static Val lower(Emit *e, Val v, bool is_address);

static Val temporary(Emit *e, Type type)
{
    if (e->temporaries[type] == MAX_TEMPORARIES)
        writer_fail(e, "an expression is too large");
    return at(e->temporary[type], e->temporaries[type]++);
}

static bool is_address_hole(const char *text, int nth)
{
    const char *hole = strchr(text, '$');
    while (hole && --nth)
        hole = strchr(hole + 1, '$');
    return hole && hole > text && hole[-1] == '[' && hole[1] == ']';
}

static bool is_mma_operand(Val v)
{
    return v.kind == VAL_REGISTER && v.node->is_mma_operand;
}

static bool writes_operand_safely(const char *text)
{
    static const char *const safe[] = {"fma.", "cvt.", "and.", "xor."};
    for (int i = 0; i < COUNT_OF(safe); i++)
        if (!strncmp(text, safe[i], strlen(safe[i])))
            return true;
    return false;
}

/* Computes the operands from left to right, then prints the instruction. */
static void issue(Emit *e, Val guard, int count, const Val *instruction_and_operands)
{
    Val lowered[MAX_OPERANDS] = {instruction_and_operands[0]};
    const char *text = lowered[0].text;
    for (int i = 1; i < count; i++) {
        const Val *v = &instruction_and_operands[i];
        if (v->kind == VAL_TEXT || v->kind == VAL_CONSTANT)
            continue;
        if (is_mma_operand(*v) && !writes_operand_safely(text))
            writer_fail(e, "something other than arithmetic writes a register that wgmma reads");
        break;
    }
    for (int i = 1; i < count; i++) {
        const Val *v = &instruction_and_operands[i];
        bool is_ready =
            v->kind == VAL_CONSTANT || v->kind == VAL_TEXT || (v->kind == VAL_REGISTER && !v->k);
        lowered[i] = is_ready ? *v : lower(e, *v, v->k && is_address_hole(text, i));
    }
    writer_print(e, guard, count, lowered);
}

static void assign(Emit *e, Val guard, Val target, Val v)
{
    if (target.type == U64)
        v = wide(v);
    if (!is_constant(v) && v.k) {
        const char *type = v.type == U64 ? "s64" : "s32";
        issue(e, guard, VALS("add.$ $, $, $;", type, target, sub(v, v.k), v.k));
    } else if (v.kind == VAL_EXPRESSION) {
        Val parts[MAX_OPERANDS] = {V(v.node->text), target};
        memcpy(parts + 2, v.node->operands, (size_t)v.node->arity * sizeof(Val));
        issue(e, guard, v.node->arity + 2, parts);
    } else {
        const char *type = type_names[v.type == S32 && target.type == F32 ? S32 : target.type];
        issue(e, guard, VALS("mov.$ $, $;", type, target, v));
    }
}

static Val lower(Emit *e, Val v, bool is_address)
{
    if (v.kind == VAL_LIST) {
        Val items[MAX_LIST];
        for (int i = 0; i < MIN(v.count, MAX_LIST); i++)
            items[i] = lower(e, v.items[i], false);
        return list(e, MIN(v.count, MAX_LIST), items);
    }
    if (v.kind == VAL_CONSTANT || v.kind == VAL_TEXT)
        return v;
    int64_t offset = is_address && v.k == (int32_t)v.k ? v.k : 0;
    if (v.kind == VAL_REGISTER && v.k == offset)
        return v;
    Val result = temporary(e, v.type);
    v.k -= offset;
    assign(e, V(0), result, v);
    result.k = offset;
    return result;
}

static bool begin_statement(Emit *e)
{
    memset(e->temporaries, 0, sizeof e->temporaries);
    return !writer_is_silent(e);
}

void ptx_op(Emit *e, int count, const Val *instruction_and_operands)
{
    if (begin_statement(e))
        issue(e, e->blocks[e->depth].guard, count, instruction_and_operands);
}

void ptx_set(Emit *e, Val target, Val value)
{
    if (begin_statement(e))
        assign(e, e->blocks[e->depth].guard, target, value);
}

void ptx_comment(Emit *e, bool new_section, int count, const Val *text_and_operands)
{
    if (writer_is_silent(e))
        return;
    if (new_section)
        text_add(e->out, "\n");
    for (int i = 0; i < e->indent; i++)
        text_add(e->out, "  ");
    text_add(e->out, "// ");
    int indent = e->indent;
    e->indent = 0;
    writer_print(e, V(0), count, text_and_operands);
    e->indent = indent;
}

/* A name that is taken gets a number: shadowing would capture the Vals that still hold it. */
static void claim_name(Emit *e, char *unique, const char *name, bool is_array)
{
    uint32_t hash = (uint32_t)hash_string(name, 0);
    int namesakes = 0;
    for (int i = 0; i < e->name_count; i++)
        namesakes += e->names[i].hash == hash && !strcmp(e->names[i].text, name);
    e->names[e->name_count++] = (Name){name, hash};

    unique = stpcpy(stpcpy(unique, "%"), name);
    if (namesakes)
        snprintf(unique, MAX_SUFFIX, is_array ? "_%d_" : "_%d", namesakes + 1);
}

Val ptx_declare(Emit *e, const char *name, Type type, int count)
{
    if (e->name_count == MAX_NAMES || strlen(name) + MAX_SUFFIX >= MAX_NAME)
        writer_fail(e, "too many registers in scope, or too long a name");
    Node *node = e->status ? NULL : writer_allocate(e, sizeof *node + MAX_NAME);
    if (!node)
        return V(0);
    char *unique = (char *)(node + 1);
    claim_name(e, unique, name, count);
    *node = (Node){e, unique, .arity = 0};

    if (count)
        writer_line(e, ".reg .$ $<$>;", type_names[type], unique, count);
    else
        writer_line(e, ".reg .$ $;", type_names[type], unique);
    return (Val){VAL_REGISTER, (uint8_t)type, (int16_t)count, count ? 0 : -1, .node = node};
}

Val ptx_declare_operand(Emit *e, const char *name, int count)
{
    Val registers = ptx_declare(e, name, S32, count);
    if (registers.kind == VAL_REGISTER)
        ((Node *)registers.node)->is_mma_operand = true;
    return registers;
}

Val operand_registers(Emit *e, Val registers)
{
    if (!is_mma_operand(registers))
        writer_fail(e, "wgmma reads registers that were not declared for it");
    return registers;
}

Val ptx_var(Emit *e, const char *name, Val value)
{
    Val variable = ptx_declare(e, name, value.type, 0);
    if (begin_statement(e))
        assign(e, V(0), variable, value);
    return variable;
}

Val ptx_let(Emit *e, const char *name, Val value)
{
    return is_constant(value) ? value : ptx_var(e, name, value);
}
