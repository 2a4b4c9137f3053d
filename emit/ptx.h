/*
 * The PTX writer's statements. Only these print, and none can be an argument, so C's open order of
 * evaluation never reaches the text. FOR, IF and the rest emit control flow; a C `for` unrolls.
 * Registers take their C names. After a failure nothing more is printed.
 */
#ifndef EMIT_PTX_H
#define EMIT_PTX_H

#include "emit/value.h"
#include "src/base/math.h"

/* One instruction. Each `$` takes the next operand, and `[$]` absorbs its constant offset. */
#define op(e, ...) ptx_op(e, VALS(__VA_ARGS__))
#define set(e, target, value) ptx_set(e, target, V(value))
#define comment(e, ...) ptx_comment(e, false, VALS(__VA_ARGS__))
#define section(e, ...) ptx_comment(e, true, VALS(__VA_ARGS__))

/* LET computes a value once and names it, unless it is constant. VAR may be `set` again. */
#define LET(e, name, value) const Val name = ptx_let(e, #name, V(value))
#define VAR(e, name, value) const Val name = ptx_var(e, #name, V(value))
#define REG(e, name, type) const Val name = ptx_declare(e, #name, type, 0)
#define REGS(e, name, type, count) const Val name = ptx_declare(e, #name, type, count)

/* Each of these is followed by its body. Leave a body by its end, never by `break` or `return`. */
#define SCOPE(e) for (ptx_open_scope(e); ptx_in_block(e);)
#define IF(e, condition) for (ptx_open_if(e, V(condition)); ptx_in_block(e);)
#define ELSE(e) for (ptx_open_else(e); ptx_in_block(e);)
/* Predicates the body's instructions in place of branching round them. No control flow inside. */
#define WHEN(e, condition) for (ptx_open_when(e, V(condition)); ptx_in_block(e);)
#define FOR(e, name, begin, end, step)                                       \
    for (const Val name = ptx_open_for(e, #name, V(begin), V(end), V(step)); \
         (void)(name), ptx_in_block(e);)
#define WHILE(e, condition) for (ptx_open_while(e, "while", V(condition)); ptx_in_block(e);)
/* Repeats the body until it has set the predicate `name`. */
#define UNTIL(e, name) for (const Val name = ptx_open_until(e, #name); ptx_in_block(e);)

/* A special register such as "%tid.x", or the address of a variable. */
#define special(e, name) expr(e, S32, "mov.u32 $, $;", name)

void ptx_op(Emit *e, int count, const Val *instruction_and_operands);
void ptx_set(Emit *e, Val target, Val value);
void ptx_comment(Emit *e, bool new_section, int count, const Val *text_and_operands);
Val ptx_declare(Emit *e, const char *name, Type type, int count);
Val ptx_var(Emit *e, const char *name, Val value);
Val ptx_let(Emit *e, const char *name, Val value);

void ptx_open_body(Emit *e);
void ptx_open_scope(Emit *e);
void ptx_open_if(Emit *e, Val condition);
void ptx_open_else(Emit *e);
void ptx_open_when(Emit *e, Val condition);
Val ptx_open_for(Emit *e, const char *name, Val begin, Val end, Val step);
void ptx_open_while(Emit *e, const char *name, Val condition);
Val ptx_open_until(Emit *e, const char *name);
/* True when first asked of a block that can run. Otherwise it closes the block. */
bool ptx_in_block(Emit *e);
void ptx_close(Emit *e);

#endif
