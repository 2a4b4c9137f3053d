/* The way out from registers, straight to global memory. */
#pragma once

#include "emit/epilogue/subtile.h"

void store_step(Emit *e, const Finisher *f, const Tile *tile, Fragment step, Val words);
