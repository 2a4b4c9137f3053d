/* The PTX writer: what folds, what prints, and how it fails. */
#include "emit/ptx/writer.h"
#include "emit/ptx/block.h"
#include "emit/ptx/statement.h"
#include "tests/tap.h"

static void offsets_fold(Emit *e, Val x)
{
    op(e, "st.shared.b32 [$], $;", mul(add(x, 3), 16), add(mul(x, 1), sub(5, 5)));
}

static void products_fuse(Emit *e, Val x)
{
    set(e, x, mad(quot(x, 8), 3, rem(x, 4)));
}

static void constants_decide(Emit *e, Val x)
{
    IF(e, lt(2, 1))
        set(e, x, 1);
    ELSE(e)
        WHEN(e, both(true, ge(3, 3)))
            set(e, x, 2);
}

static void branches(Emit *e, Val x)
{
    IF(e, eq(x, 0))
        set(e, x, 1);
    ELSE(e)
        set(e, x, 2);
}

static void names_never_shadow(Emit *e, Val outer)
{
    LET(e, x, add(outer, 1));
    set(e, outer, x);
}

static void too_few_operands(Emit *e, Val x)
{
    op(e, "add.s32 $, $, $;", x, x);
}

static void widens_into_operand(Emit *e, Val x)
{
    Val a = operand_registers(e, ptx_declare_operand(e, "a", 0));
    op(e, "and.b32 $, $, 15;", a, x);
}

static void copies_into_operand(Emit *e, Val x)
{
    set(e, ptx_declare_operand(e, "a", 0), x);
}

static void loads_into_operand(Emit *e, Val x)
{
    op(e, "ld.shared.b32 $, [$];", ptx_declare_operand(e, "a", 0), x);
}

static void multiplies_plain_registers(Emit *e, Val x)
{
    operand_registers(e, x);
}

/* Runs a body after one register's declaration, and compares what it prints, less the indents. */
static void prints(void (*body)(Emit *, Val), const char *expected, const char *what)
{
    static Emit e;
    Text text = {0}, flat = {0};
    writer_init(&e, &text);
    ptx_open_body(&e);
    REG(&e, x, S32);
    size_t start = text.length;
    body(&e, x);
    for (char *rest = text.data + start; rest;) {
        const char *line = strsep(&rest, "\n");
        text_add(&flat, line + strspn(line, " "));
    }
    Status status = writer_finish(&e, NULL);
    is_str(status ? "a failure" : flat.data, expected, "%s", what);
    text_free(&text);
    text_free(&flat);
}

int main(void)
{
    prints(offsets_fold, "mul.lo.s32 %t0, %x, 16;st.shared.b32 [%t0+48], %x;",
           "an address absorbs its offset");
    prints(products_fuse, "shr.u32 %t0, %x, 3;and.b32 %t1, %x, 3;mad.lo.s32 %x, %t0, 3, %t1;",
           "operands are computed from left to right");
    prints(constants_decide, "mov.b32 %x, 2;", "a constant condition leaves no branch");
    prints(
        branches,
        "{setp.eq.s32 %p0, %x, 0;@!%p0 bra skip;mov.b32 %x, 1;bra join;skip:mov.b32 %x, 2;join:}",
        "ELSE continues its IF");
    prints(names_never_shadow, ".reg .b32 %x_2;add.s32 %x_2, %x, 1;mov.b32 %x, %x_2;",
           "a second register of one name gets a number");
    prints(too_few_operands, "a failure", "an unfilled hole fails");
    prints(widens_into_operand, ".reg .b32 %a;and.b32 %a, %x, 15;", "arithmetic writes wgmma's A");
    prints(copies_into_operand, "a failure", "a mov into it fails");
    prints(loads_into_operand, "a failure", "and so does a load");
    prints(multiplies_plain_registers, "a failure", "A cannot be other registers");
    return done_testing();
}
