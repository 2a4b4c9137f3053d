/* The epilogue warps: each takes 16 lanes of an accumulator to the shared epilogue. */
#pragma once

#include "emit/cta/kernel.h"

void finishers(Emit *e, const Kernel *k, Val memory);
