/* The epilogue's arithmetic: the plan's terms in their order, all in fp32, and one rounding. */
#pragma once

#include "emit/epilogue/subtile.h"

/* Of the term that has an element for each output. */
View element_view(const Kernel *k);
/* The address of a vector term's element. */
Val term_address(const Kernel *k, const EpilogueTerm *term, Val batch, Val index);

/* All the scalar terms, multiplied. */
Val scalar_factor(Emit *e, const Kernel *k, const Tile *tile);

void fetch_residual(Emit *e, const Subtile *s);
void finish_subtile(Emit *e, const Subtile *s);
