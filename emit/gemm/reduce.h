/* The second launch of a split through workspace. */
#pragma once

#include "emit/cta/kernel.h"

void split_reduce_kernel(Emit *e, Kernel *k);
