/* What every GEMM kernel does before its roles part. */
#pragma once

#include "emit/cta/kernel.h"

Kernel kernel_open(Emit *e, const Entry *entry, const Gemm *g);

/*
 * Setting up, for all threads. In its body, one thread makes the target's own barriers with
 * init_barriers. After it, each thread calls join_cluster before it touches another CTA.
 */
#define SET_UP(e, k) for (bool once = set_up_begin(e, k); once; once = set_up_end(e, k))
bool set_up_begin(Emit *e, const Kernel *k);
bool set_up_end(Emit *e, Kernel *k);

void join_cluster(Emit *e, const Kernel *k);
