/*
 * Loading an operand's K tiles with many threads, where TMA cannot: rows that are gathered or not
 * aligned to 16 bytes, and targets that have no TMA. The tiles land as TMA would leave them, with
 * zeros past the edges, and no byte outside the operand's rows is read.
 */
#pragma once

#include "emit/cta/kernel.h"

/* One thread's share of one operand of one tile. */
typedef struct {
    const Kernel *k;
    const Operand *operand;
    View tensor;
    Val line, column;  /* of its first piece, within a K tile; the column counts elements */
    Val target;        /* where that piece goes in a slot */
    Val source;        /* where it comes from at the start of K; if rows are looked up, in row 0 */
    Val line_bytes;    /* from one line to the next in the tensor */
    Val rows, depth;   /* how far the tensor reaches from the tile's first row, and along K */
    Val indices;       /* if gathered, the address of the tile's */
    Val batch, origin; /* of the tile */
    Val kept;          /* if rows are looked up, a source for each round */
} CpAsyncLoader;

/* This thread's number among the cp.async threads. */
Val cp_async_thread(const Kernel *k);

/* It may read row indices, so it comes after pdl_wait. */
CpAsyncLoader cp_async_open(Emit *e, const Kernel *k, const Tile *tile, Side side);

/*
 * Grains too small for cp.async wait in registers, as many as the plan has room for, so that their
 * loads overlap. This is the list of those that are yet to be stored.
 */
enum { MAX_PENDING = 16 };

typedef struct {
    const CpAsyncLoader *c;
    Val slot, grains;
    int first, end; /* rounds */
} PendingCopy;

typedef struct {
    Val registers;
    int used, count;
    PendingCopy copies[MAX_PENDING];
} RegisterStage;

RegisterStage register_stage_open(Emit *e, const Gemm *g);
void flush_registers(Emit *e, RegisterStage *t);

/*
 * Starts the `part`th of so many equal `parts` of a K tile. `slot` is its address, and
 * must keep its value until flush_registers.
 */
void copy_part(Emit *e, RegisterStage *t, const CpAsyncLoader *c, Val k_tile, Val slot, int part,
               int parts);

/* Arrives once at the barrier, when all that this thread has copied is in place. */
void arrive_after_copies(Emit *e, const Gemm *g, Val barrier);

/* Where a byte of a line lies, from the start of the operand's K tile. */
Val swizzled(const Operand *o, Val line, Val byte);

/* The row in memory of the weights' row at this position among the tiles. */
Val row_in_memory(const Kernel *k, Val position);
