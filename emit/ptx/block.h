/* Control flow. Each construct is a PTX { } block, so its labels and registers are its own. */
#pragma once

#include "emit/ptx/statement.h"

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
