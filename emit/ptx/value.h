/*
 * Values and expressions. An expression prints nothing: it folds what is constant and waits for a
 * statement (emit/ptx/statement.h) to compute the rest, reading its registers at that point.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Emit Emit;
typedef struct Node Node;

/* Sizes and shared addresses are S32, global addresses U64. */
typedef enum { S32, U64, F32, B16, PRED, TYPE_KINDS } Type;

typedef enum { VAL_CONSTANT, VAL_REGISTER, VAL_EXPRESSION, VAL_TEXT, VAL_LIST } ValKind;

/* Passed by value. Zero is the constant 0. */
typedef struct Val {
    uint8_t kind, type;
    int16_t count; /* of a list or a run of registers; 0 for a scalar */
    int32_t index; /* within a register array; -1 for a plain register */
    int64_t k;     /* the constant, or what is added to the register or expression */
    union {
        const Node *node;
        const char *text;
        const struct Val *items;
    };
} Val;

struct Node {
    Emit *e;
    const char *text; /* a register's name, or an instruction whose first hole is the result */
    int arity;
    bool is_mma_operand; /* see ptx_declare_operand */
    Val operands[];
};

static inline Val val_itself(Val v)
{
    return v;
}

static inline Val val_int(int64_t k)
{
    return (Val){.kind = VAL_CONSTANT, .type = S32, .k = k};
}

static inline Val val_text(const char *text)
{
    return (Val){.kind = VAL_TEXT, .text = text};
}

Val val_float(double x);

/* Wherever a Val is wanted, a C integer, float or string will do. */
/* clang-format off */
#define V(x) _Generic((x), Val: val_itself, float: val_float, double: val_float, \
                      char *: val_text, const char *: val_text, default: val_int)(x)

/* VALS(a, b) is the two arguments `2, (Val[]){V(a), V(b)}`. */
#define VALS(...) VALS_COUNT(__VA_ARGS__), (const Val[]){VALS_MAP(VALS_COUNT(__VA_ARGS__), __VA_ARGS__)}
#define VALS_COUNT(...) VALS_PICK(__VA_ARGS__, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define VALS_PICK(a, b, c, d, e, f, g, h, i, j, k, l, count, ...) count
#define VALS_MAP(count, ...) VALS_PASTE(count)(__VA_ARGS__)
#define VALS_PASTE(count) VALS_##count
#define VALS_1(a) V(a)
#define VALS_2(a, ...) V(a), VALS_1(__VA_ARGS__)
#define VALS_3(a, ...) V(a), VALS_2(__VA_ARGS__)
#define VALS_4(a, ...) V(a), VALS_3(__VA_ARGS__)
#define VALS_5(a, ...) V(a), VALS_4(__VA_ARGS__)
#define VALS_6(a, ...) V(a), VALS_5(__VA_ARGS__)
#define VALS_7(a, ...) V(a), VALS_6(__VA_ARGS__)
#define VALS_8(a, ...) V(a), VALS_7(__VA_ARGS__)
#define VALS_9(a, ...) V(a), VALS_8(__VA_ARGS__)
#define VALS_10(a, ...) V(a), VALS_9(__VA_ARGS__)
#define VALS_11(a, ...) V(a), VALS_10(__VA_ARGS__)
#define VALS_12(a, ...) V(a), VALS_11(__VA_ARGS__)
/* clang-format on */

/* Any instruction with one result: expr(e, F32, "ex2.approx.ftz.f32 $, $;", x). */
#define expr(e, type, ...) val_expression(e, type, VALS(__VA_ARGS__))
Val val_expression(Emit *e, Type type, int count, const Val *instruction_and_operands);

/* Prints as `a, b, c`. So does a run of registers. */
Val list(Emit *e, int count, const Val *items);

static inline Val slice(Val registers, int first, int count)
{
    registers.index += first;
    registers.count = (int16_t)count;
    return registers;
}

static inline Val at(Val registers, int index)
{
    return slice(registers, index, 0);
}

static inline bool is_constant(Val v)
{
    return v.kind == VAL_CONSTANT;
}

/*
 * Arithmetic takes the wider type of its operands. Comparisons of integers are signed; quot, rem
 * and shr want operands that are not negative. Floats round to nearest, are never fused behind our
 * back, and keep NaN through min and max.
 */
typedef enum {
    OP_ADD,
    OP_SUB,
    OP_MUL,
    OP_QUOT,
    OP_REM,
    OP_MIN,
    OP_MAX,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHL,
    OP_SHR,
    OP_EQ,
    OP_NE,
    OP_LT,
    OP_LE,
} Operator;

Val val_binary(Operator op, Val a, Val b);
Val val_choose(Val condition, Val a, Val b);
Val val_fma(Val a, Val b, Val c);
Val val_wide(Val a);
Val narrow(Val a);
Val negation(Val predicate);

#define add(a, b) val_binary(OP_ADD, V(a), V(b))
#define sub(a, b) val_binary(OP_SUB, V(a), V(b))
#define mul(a, b) val_binary(OP_MUL, V(a), V(b))
#define quot(a, b) val_binary(OP_QUOT, V(a), V(b))
#define rem(a, b) val_binary(OP_REM, V(a), V(b))
#define min(a, b) val_binary(OP_MIN, V(a), V(b))
#define max(a, b) val_binary(OP_MAX, V(a), V(b))
#define band(a, b) val_binary(OP_AND, V(a), V(b))
#define bor(a, b) val_binary(OP_OR, V(a), V(b))
#define bxor(a, b) val_binary(OP_XOR, V(a), V(b))
#define shl(a, b) val_binary(OP_SHL, V(a), V(b))
#define shr(a, b) val_binary(OP_SHR, V(a), V(b))
#define eq(a, b) val_binary(OP_EQ, V(a), V(b))
#define ne(a, b) val_binary(OP_NE, V(a), V(b))
#define lt(a, b) val_binary(OP_LT, V(a), V(b))
#define le(a, b) val_binary(OP_LE, V(a), V(b))
#define gt(a, b) lt(b, a)
#define ge(a, b) le(b, a)
#define both(a, b) band(a, b)
#define either(a, b) bor(a, b)
#define cdiv(a, constant) quot(add(a, (constant)-1), constant)
#define mad(a, b, c) val_fma(V(a), V(b), V(c))
#define choose(condition, a, b) val_choose(V(condition), V(a), V(b))
#define wide(a) val_wide(V(a))
