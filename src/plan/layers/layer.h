/* The kinds that are made of several kernels, and what they are built from. */
#ifndef PLAN_LAYERS_LAYER_H
#define PLAN_LAYERS_LAYER_H

#include "src/plan/planning.h"

Status plan_rowwise(Planning *p);
Status plan_mlp(Planning *p);
Status plan_moe(Planning *p);
Status plan_flatmm_sn(Planning *p);

/* Where a tensor lies: with the caller, or in the workspace. */
typedef struct {
    RowFormat format;
    Term parts[PART_COUNT];
} Buffer;

/* One that has been declared. */
Buffer callers_buffer(Planning *p, Tensor tensor);
Buffer scratch_buffer(Planning *p, TensorSpec shape);
Buffer scratch_matrix(Planning *p, DataType type, Term rows, Term columns);
Buffer scratch_vector(Planning *p, DataType type, Term length);

/* One kernel of a layer. It has a config of its own, which starts as a copy of the layer's. */
typedef struct {
    Config config;
    Planning planning;
} Inner;

Planning *inner_open(Inner *inner, const Planning *layer, Kind kind, const char *role);
void unset_layer_fields(Config *config); /* those that mean nothing to its products */
void bind_tensor(Planning *p, Tensor tensor, Buffer buffer);

/* A size as the kernels get it, and as the config gives it, which may be AUTO. */
typedef struct {
    Term term;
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
Term last_offset(Planning *p, const Activations *x);

/* Replaces `x` by a copy: gathered, normalized if asked, and quantized if the layer is. */
void add_row_pass(Planning *layer, const char *role, Activations *x, bool normalizes);
Status require_quantizer(Planning *p, Format format, Field field);

typedef struct {
    Tensor values, bias, scales;
} Weights;

void declare_weights(Planning *p, Weights w, Term rows, Term depth);

/* What `mlp` and `moe` share. */
Status resolve_feed_forward(Planning *p);
Planning *open_gate_and_up(Inner *inner, Planning *layer,
                           Activations *x); /* x becomes its output */
void quantize_hidden(Planning *layer, Activations *hidden);
Planning *open_down(Inner *inner, Planning *layer, const Activations *hidden, Buffer out);

/* Opens the product of `x` with the layer's weights; plan_inner_product then plans it. */
Planning *open_product(Inner *inner, Planning *layer, const char *role, const Activations *x,
                       Size weight_rows, Buffer out);
Status plan_inner_product(Planning *p);

/* Has an open product add each row, times its weight, to the row of C that `tokens` names. */
void scatter_outputs(Planning *p, Buffer tokens, Buffer weights);

/* Sorts [rows][columns] keys into `bins`. Gives each bin's end, and the keys' rows in order. */
typedef struct {
    Buffer offsets, row_index;
    Buffer positions, weights; /* if the sort writes them */
} Sorted;

Sorted add_sort(Planning *layer, Sort sort, Buffer keys, Size rows, int columns, Term bins);

/* Opens the launch that writes the layer's output. The caller passes what it sums. */
Launch *add_combine(Planning *p, Combine combine, Term columns);

/* Adds a kernel whose CTAs stride over `items`. */
Launch *add_worker(Planning *p, const Step *choices, int threads, Term items);

/* A multiple of a warp, which gives each thread about `each` of `count` things. */
int threads_for(int count, int each, int most);

/* Refuses what would let a layer's kernels, or its sums, run out of the order that it needs. */
Status require_order(Planning *p);

#endif
