/* Copies unaligned operands into aligned workspace. A warp takes a segment of a line at a time. */
#pragma once

#include "emit/rowwise/worker.h"

void repack_kernel(Emit *e, const Worker *w, const Repack *plan);
