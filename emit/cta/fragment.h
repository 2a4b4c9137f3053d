/*
 * A fragment is 16 rows by some columns of the accumulator, spread over a warp as wgmma, mma.sync
 * and tcgen05.ld.16x256b all leave it: register i of lane l is row l/4 + 8·(i/2 % 2) and column
 * 8·(i/4) + 2·(l % 4) + i % 2. This file says which outputs those accumulators become.
 */
#pragma once

#include "emit/cta/kernel.h"

enum { MAX_FRAGMENT_REGISTERS = 32 };

typedef struct {
    Val acc;           /* a run of width/2 registers */
    Val corner[SIDES]; /* within the CTA's tile */
} Fragment;

/* A lane's outputs form a grid: so many slots along each side. */
typedef struct {
    int acc, up; /* registers of the fragment; `up` only if gated */
    int slot[SIDES];
} Output;

int output_count(const Gemm *g, int width);
Output output_at(const Gemm *g, int i);
int slot_count(const Gemm *g, Side side, int width);

/* In outputs: how far a slot lies from the lane's first, and that from the corner. */
int slot_offset(const Gemm *g, Side side, int slot);
Val lane_offset(const Kernel *k, Side side);

/* A position in the accumulator as one in the output, where a gate and its up count once. */
Val in_outputs(const Gemm *g, Side side, Val position);

/* Of two lanes `distance` apart, the lower ends with both firsts, the upper with both seconds. */
void trade(Emit *e, Val first, Val second, Val is_upper, int distance);

/* Brings each gate and its up into one lane, where the loads could not. */
void join_gates(Emit *e, const Kernel *k, Fragment f);
