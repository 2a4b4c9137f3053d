/* The ways out from registers, straight to global memory, and the choice of TMA's. */
#pragma once

#include "emit/epilogue/subtile.h"

void store_subtile(Emit *e, const Subtile *s);
