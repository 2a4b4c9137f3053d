/* Joining kernels into a layer: each one's config, and its view of the arguments. */
#pragma once

#include "src/plan/builder/buffers.h"
#include "src/plan/gemm/tensors.h"

/* One kernel of a layer. It has a config of its own, which starts as a copy of the layer's. */
typedef struct {
    Config config;
    Planning planning;
} Inner;

Planning *inner_open(Inner *inner, const Planning *layer, Kind kind, const char *role);
void unset_layer_fields(Config *config); /* those that mean nothing to its GEMMs */

/* A size as the kernels get it, and as the config gives it, which may be AUTO. */
typedef struct {
    Formula formula;
    int given;
} Size;

Size size_of(Planning *p, Arg arg);
Size size_times(Planning *p, Size size, int factor);
void bind_size(Planning *p, Arg arg, Size size);

/* Rows on their way through a layer. */
typedef struct {
    Size rows, columns;
    Buffer values, scales;
    const Buffer *row_index; /* if not NULL, row i is yet to be fetched from this row of `values` */
    const Buffer *positions; /* the inverse of that, for each of each token's picks */
    const Buffer *offsets;   /* if not NULL, the rows are grouped by expert */
} Activations;

/* The address of the offset at which grouped rows end. */
Formula last_offset(Planning *p, const Activations *x);

/* Opens the GEMM of `x` with the layer's weights; plan_inner_gemm then plans it. */
Planning *open_gemm(Inner *inner, Planning *layer, const char *role, const Activations *x,
                    Size weight_rows, Buffer out);
Status plan_inner_gemm(Planning *p);

/* Has an open GEMM add each row, times its weight, to the row of C that `tokens` names. */
void scatter_outputs(Planning *p, Buffer tokens, Buffer weights);

/* Refuses what would let a layer's kernels, or its sums, run out of the order that it needs. */
Status require_order(Planning *p);
