/* What the epilogue will read starts on its way during the main loop. */
#pragma once

#include "emit/epilogue/subtile.h"

void prefetch_terms(Emit *e, const EpilogueWarp *w, const Tile *tile);

/* prefetch_terms does this, unless the plan has a residual_lead. */
void prefetch_residual(Emit *e, const EpilogueWarp *w, const Tile *tile);
