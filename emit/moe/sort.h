/*
 * Routing: a stable sort of keys into bins. Each CTA reads all the keys and serves one bin, which
 * begins after the keys that are smaller. So CTAs never talk, and the order is always the same.
 */
#pragma once

#include "emit/rowwise/worker.h"

void sort_kernel(Emit *e, const Worker *w, const Sort *plan);
