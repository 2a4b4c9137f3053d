/* The last kernel of a mixture of experts: each token sums its rows in fp32, in a fixed order. */
#pragma once

#include "emit/rowwise/worker.h"

void combine_kernel(Emit *e, const Worker *w, const Combine *plan);
