/* The way out by atomics: each token's outputs are added to the row of C that the token names. */
#pragma once

#include "emit/epilogue/subtile.h"

void scatter_step(Emit *e, const Finisher *f, const Tile *tile, Fragment step, Val words);
