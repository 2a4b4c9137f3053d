#include "emit/ptx/value.h"
#include "emit/ptx/statement.h"
#include "emit/ptx/writer.h"

/* clang-format off */
#define BINARY(mnemonic) mnemonic " $, $, $;"
static const char *const instructions[][TYPE_KINDS] = {
    [OP_ADD]  = {BINARY("add.s32"),     BINARY("add.s64"),     BINARY("add.rn.f32")},
    [OP_SUB]  = {BINARY("sub.s32"),     BINARY("sub.s64"),     BINARY("sub.rn.f32")},
    [OP_MUL]  = {BINARY("mul.lo.s32"),  BINARY("mul.lo.s64"),  BINARY("mul.rn.f32")},
    [OP_QUOT] = {BINARY("div.u32"),     BINARY("div.u64"),     BINARY("div.rn.f32")},
    [OP_REM]  = {BINARY("rem.u32"),     BINARY("rem.u64")},
    [OP_MIN]  = {BINARY("min.s32"),     BINARY("min.s64"),     BINARY("min.NaN.f32")},
    [OP_MAX]  = {BINARY("max.s32"),     BINARY("max.s64"),     BINARY("max.NaN.f32")},
    [OP_AND]  = {BINARY("and.b32"),     BINARY("and.b64"),     [PRED] = BINARY("and.pred")},
    [OP_OR]   = {BINARY("or.b32"),      BINARY("or.b64"),      [PRED] = BINARY("or.pred")},
    [OP_XOR]  = {BINARY("xor.b32"),     BINARY("xor.b64"),     [PRED] = BINARY("xor.pred")},
    [OP_SHL]  = {BINARY("shl.b32"),     BINARY("shl.b64")},
    [OP_SHR]  = {BINARY("shr.u32"),     BINARY("shr.u64")},
    [OP_EQ]   = {BINARY("setp.eq.s32"), BINARY("setp.eq.s64"), BINARY("setp.eq.f32")},
    [OP_NE]   = {BINARY("setp.ne.s32"), BINARY("setp.ne.s64"), BINARY("setp.neu.f32")},
    [OP_LT]   = {BINARY("setp.lt.s32"), BINARY("setp.lt.s64"), BINARY("setp.lt.f32")},
    [OP_LE]   = {BINARY("setp.le.s32"), BINARY("setp.le.s64"), BINARY("setp.le.f32")},
};
/* clang-format on */

Val val_float(double x)
{
    union {
        float value;
        uint32_t bits;
    } single = {(float)x};
    return (Val){.kind = VAL_CONSTANT, .type = F32, .k = single.bits};
}

Val val_expression(Emit *e, Type type, int count, const Val *instruction_and_operands)
{
    int arity = count - 1;
    Node *node = writer_allocate(e, sizeof *node + (size_t)arity * sizeof(Val));
    if (!node)
        return V(0);
    *node = (Node){e, instruction_and_operands[0].text, .arity = arity};
    memcpy(node->operands, instruction_and_operands + 1, (size_t)arity * sizeof(Val));
    return (Val){.kind = VAL_EXPRESSION, .type = (uint8_t)type, .node = node};
}

Val list(Emit *e, int count, const Val *items)
{
    Val *copy = writer_allocate(e, (size_t)count * sizeof *copy);
    if (!copy)
        return V(0);
    memcpy(copy, items, (size_t)count * sizeof *copy);
    return (Val){.kind = VAL_LIST, .count = (int16_t)count, .items = copy};
}

static int64_t fold(Operator op, int64_t a, int64_t b)
{
    /* clang-format off */
    switch (op) {
    case OP_ADD:  return a + b;
    case OP_SUB:  return a - b;
    case OP_MUL:  return a * b;
    case OP_QUOT: return b ? a / b : 0;
    case OP_REM:  return b ? a % b : 0;
    case OP_MIN:  return MIN(a, b);
    case OP_MAX:  return MAX(a, b);
    case OP_AND:  return a & b;
    case OP_OR:   return a | b;
    case OP_XOR:  return a ^ b;
    case OP_SHL:  return (int64_t)((uint64_t)a << b);
    case OP_SHR:  return a >> b;
    case OP_EQ:   return a == b;
    case OP_NE:   return a != b;
    case OP_LT:   return a < b;
    default:      return a <= b;
    }
    /* clang-format on */
}

static Val plus(Val v, int64_t k)
{
    v.k += k;
    return v;
}

static Val without_offset(Val v)
{
    return plus(v, -v.k);
}

static Val instruction(Operator op, Type type, Val a, Val b)
{
    Emit *e = (is_constant(a) ? b : a).node->e;
    if (!instructions[op][type]) {
        writer_fail(e, "an operator was given the wrong type");
        return V(0);
    }
    return expr(e, op >= OP_EQ ? PRED : type, instructions[op][type], a, b);
}

Val val_wide(Val a)
{
    if (a.type == U64 || is_constant(a)) {
        a.type = U64;
        return a;
    }
    return plus(expr(a.node->e, U64, "cvt.s64.s32 $, $;", without_offset(a)), a.k);
}

/* Offsets move outward, where an address operand absorbs them for nothing. */
static Val with_constant(Operator op, Val a, int64_t k)
{
    bool to_zero = op == OP_MUL || op == OP_AND;
    if ((k == 0 && to_zero) || (k == 1 && op == OP_REM))
        return V(0);
    if (op == OP_ADD || op == OP_SUB)
        return plus(a, op == OP_ADD ? k : -k);
    if (k == 1 && (op == OP_MUL || op == OP_QUOT))
        return a;
    if (k == 0 && op >= OP_OR && op <= OP_SHR)
        return a;
    if (op == OP_MUL)
        return plus(instruction(op, a.type, without_offset(a), V(k)), a.k * k);
    if (op == OP_QUOT && is_power_of_two(k))
        return instruction(OP_SHR, a.type, a, V(__builtin_ctzll((uint64_t)k)));
    if (op == OP_REM && is_power_of_two(k))
        return instruction(OP_AND, a.type, a, V(k - 1));
    return instruction(op, a.type, a, V(k));
}

static bool is_product(Val v)
{
    return v.kind == VAL_EXPRESSION && v.node->text == instructions[OP_MUL][v.type];
}

static Val sum_of(Val a, Val b)
{
    if (!is_product(a))
        return is_product(b) ? sum_of(b, a) : instruction(OP_ADD, a.type, a, b);
    return expr(a.node->e, a.type,
                a.type == U64 ? "mad.lo.s64 $, $, $, $;" : "mad.lo.s32 $, $, $, $;",
                a.node->operands[0], a.node->operands[1], b);
}

static Val logical(Operator op, Val a, Val b)
{
    if (!is_constant(b))
        return instruction(op, PRED, a, b);
    if (op == OP_XOR)
        return b.k ? negation(a) : a;
    return (b.k != 0) == (op == OP_AND) ? a : b;
}

Val val_binary(Operator op, Val a, Val b)
{
    bool commutes = op == OP_ADD || op == OP_MUL || (op >= OP_MIN && op <= OP_XOR);
    if (is_constant(a) && is_constant(b))
        return (Val){.type = a.type, .k = fold(op, a.k, b.k)};
    if (is_constant(a) && commutes)
        return val_binary(op, b, a);
    if (a.type == PRED)
        return logical(op, a, b);
    if (a.type == F32 || b.type == F32) {
        bool times_one = op == OP_MUL && is_constant(b) && b.k == V(1.0).k;
        return times_one ? a : instruction(op, F32, a, b);
    }
    if ((a.type == U64 || b.type == U64) && op != OP_SHL && op != OP_SHR) {
        a = wide(a);
        b = wide(b);
    }
    if (is_constant(b))
        return with_constant(op, a, b.k);
    if (op == OP_ADD)
        return plus(sum_of(without_offset(a), without_offset(b)), a.k + b.k);
    return instruction(op, a.type, a, b);
}

Val val_fma(Val a, Val b, Val c)
{
    if (a.type != F32 || is_constant(a))
        return add(mul(a, b), c);
    return expr(a.node->e, F32, "fma.rn.f32 $, $, $, $;", a, b, c);
}

Val val_choose(Val condition, Val a, Val b)
{
    static const char *const select[] = {"selp.b32 $, $, $, $;", "selp.b64 $, $, $, $;",
                                         "selp.f32 $, $, $, $;", "selp.b16 $, $, $, $;"};
    if (is_constant(condition))
        return condition.k ? a : b;
    Type type = MAX(a.type, b.type);
    if (type == U64) {
        a = wide(a);
        b = wide(b);
    }
    return expr(condition.node->e, type, select[type], a, b, condition);
}

Val negation(Val predicate)
{
    if (is_constant(predicate))
        return V(!predicate.k);
    return expr(predicate.node->e, PRED, "not.pred $, $;", predicate);
}

Val narrow(Val a)
{
    return is_constant(a) ? V(a.k) : expr(a.node->e, S32, "cvt.u32.u64 $, $;", a);
}
