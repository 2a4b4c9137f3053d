#include "emit/ptx/block.h"
#include "emit/ptx/writer.h"

static Block *top(Emit *e)
{
    return &e->blocks[e->depth];
}

static Block *push(Emit *e, BlockKind kind)
{
    const Block *outer = top(e);
    if (e->depth + 2 >= MAX_DEPTH)
        writer_fail(e, "blocks nest too deeply");
    e->depth += e->depth + 1 < MAX_DEPTH;
    *top(e) = (Block){kind, .muted = outer->muted, .names = e->name_count, .guard = outer->guard};
    return top(e);
}

static void brace(Emit *e)
{
    writer_line(e, "{");
    e->indent++;
}

static void label(Emit *e, const char *name, const char *suffix)
{
    e->indent--;
    writer_line(e, "$$:", name, suffix);
    e->indent++;
}

void ptx_open_scope(Emit *e)
{
    push(e, BLOCK_SCOPE);
    brace(e);
}

void ptx_open_body(Emit *e)
{
    static const char *const names[] = {"t", "w", "f", "h", "p"};
    ptx_open_scope(e);
    for (Type type = 0; type < TYPE_KINDS; type++)
        e->temporary[type] = ptx_declare(e, names[type], type, MAX_TEMPORARIES);
}

void ptx_open_if(Emit *e, Val condition)
{
    Block *block = push(e, BLOCK_IF);
    block->decided = is_constant(condition);
    block->muted |= block->decided && !condition.k;
    if (block->decided)
        return;
    brace(e);
    op(e, "@!$ bra skip;", condition);
}

void ptx_open_else(Emit *e)
{
    Block *block = push(e, BLOCK_ELSE);
    block->decided = e->last_if.decided;
    if (block->decided) {
        block->muted |= !e->last_if.muted;
        return;
    }
    e->name_count = e->last_if_names;
    if (!writer_is_silent(e) && !e->out->failed)
        e->out->length = e->last_if_end; /* takes back the IF's closing lines */
    e->indent++;
    op(e, "bra join;");
    label(e, "skip", "");
}

void ptx_open_when(Emit *e, Val condition)
{
    Val guard = is_constant(top(e)->guard) ? condition : both(top(e)->guard, condition);
    if (guard.kind == VAL_EXPRESSION) {
        /* Counted from the top, these are out of reach of a statement's own temporaries. */
        Val held = at(e->temporary[PRED], MAX_TEMPORARIES - e->depth);
        Val outer = top(e)->guard;
        top(e)->guard = V(0);
        set(e, held, guard);
        top(e)->guard = outer;
        guard = held;
    }
    Block *block = push(e, BLOCK_WHEN);
    block->guard = guard;
    block->muted |= is_constant(guard) && !guard.k;
}

static void loop_head(Emit *e, const char *name, Val condition)
{
    top(e)->label = name;
    label(e, name, "_loop");
    writer_line(e, ".pragma \"nounroll\";");
    op(e, "@!$ bra $_done;", condition, name);
}

void ptx_open_while(Emit *e, const char *name, Val condition)
{
    push(e, BLOCK_LOOP);
    brace(e);
    loop_head(e, name, condition);
}

Val ptx_open_for(Emit *e, const char *name, Val begin, Val end, Val step)
{
    Block *block = push(e, BLOCK_LOOP);
    brace(e);
    block->variable = ptx_var(e, name, end.type == U64 ? wide(begin) : begin);
    block->step = step;
    loop_head(e, name, lt(block->variable, end));
    return block->variable;
}

Val ptx_open_until(Emit *e, const char *name)
{
    Block *block = push(e, BLOCK_UNTIL);
    brace(e);
    block->variable = ptx_declare(e, name, PRED, 0);
    label(e, "retry", "");
    return block->variable;
}

void ptx_close(Emit *e)
{
    Block *block = top(e);
    if (block->kind == BLOCK_IF) {
        e->last_if = *block;
        e->last_if_end = e->out->length;
        e->last_if_names = e->name_count;
    }
    if (block->kind == BLOCK_WHEN || block->decided) {
        /* It has no braces, so the registers that it printed stay in scope. */
        e->name_count = block->muted ? block->names : e->name_count;
        e->depth--;
        return;
    }
    switch (block->kind) {
    case BLOCK_IF:
    case BLOCK_ELSE:
        label(e, block->kind == BLOCK_IF ? "skip" : "join", "");
        break;
    case BLOCK_LOOP:
        if (!is_constant(block->variable))
            set(e, block->variable, add(block->variable, block->step));
        op(e, "bra $_loop;", block->label);
        label(e, block->label, "_done");
        break;
    case BLOCK_UNTIL:
        op(e, "@!$ bra retry;", block->variable);
        break;
    default:
        break;
    }
    e->indent--;
    writer_line(e, "}");
    e->name_count = block->names;
    e->depth--;
}

bool ptx_in_block(Emit *e)
{
    if (!top(e)->entered && !top(e)->muted)
        return top(e)->entered = true;
    ptx_close(e);
    return false;
}
