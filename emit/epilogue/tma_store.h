/* The way out through shared memory, from which TMA stores whole rows in the background. */
#pragma once

#include "emit/epilogue/subtile.h"

void stage_subtile(Emit *e, const Subtile *s);
