/*
 * The PTX writer's statements. Only these print, and none can be an argument, so C's open order of
 * evaluation never reaches the text. FOR, IF and the rest emit control flow; a C `for` unrolls.
 * Registers take their C names. After a failure nothing more is printed.
 */
#pragma once

#include "emit/ptx/value.h"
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

/* A special register such as "%tid.x", or the address of a variable. */
#define special(e, name) expr(e, S32, "mov.u32 $, $;", name)

void ptx_op(Emit *e, int count, const Val *instruction_and_operands);
void ptx_set(Emit *e, Val target, Val value);
void ptx_comment(Emit *e, bool new_section, int count, const Val *text_and_operands);
Val ptx_declare(Emit *e, const char *name, Type type, int count);
Val ptx_var(Emit *e, const char *name, Val value);
Val ptx_let(Emit *e, const char *name, Val value);

/*
 * ptxas 12.8 to 13.0 drops a copy into wgmma's A registers, and then loads into registers that a
 * running wgmma still reads. So the writer fails unless these come from arithmetic, and unless the
 * registers that pass through operand_registers were declared so.
 */
Val ptx_declare_operand(Emit *e, const char *name, int count);
Val operand_registers(Emit *e, Val registers);
