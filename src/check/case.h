/* A case: the sizes, inputs and memory layout of one problem to check. */
#pragma once

#include "src/base/text.h"
#include "src/plan/spec/contract.h"

typedef enum {
    INPUTS_REAL,     /* normally distributed, with sums near 1, where activations differ */
    INPUTS_INTEGERS, /* so small that no sum is rounded: a plain product must match exactly */
    INPUTS_COUNT,
} Inputs;

/* How the tensors lie in memory. With none of these they are as dense as the kernel allows. */
typedef enum {
    ARRANGE_PADDED = 1 << 0,      /* random strides and offsets, no more aligned than required */
    ARRANGE_IN_PLACE = 1 << 1,    /* the residual is the output */
    ARRANGE_BROADCAST_A = 1 << 2, /* all batches share one A */
    ARRANGE_BROADCAST_B = 1 << 3,
    ARRANGE_TRANSPOSED_SCALES = 1 << 4,
    ARRANGE_NO_OPTIONAL = 1 << 5, /* tensors that may be NULL are */
    ARRANGE_UNEVEN = 1 << 6,      /* some experts get many rows and some none */
    ARRANGE_ONE_EXPERT = 1 << 7,  /* every pick of every token names the same */
} Arrangement;

/* With a config, it determines every byte of the inputs. */
typedef struct {
    int64_t m, n, k, batch;
    uint64_t seed;
    Inputs inputs;
    unsigned arrangement;
    int64_t row_stride[TENSOR_COUNT]; /* where not 0, in place of the arrangement's */
    bool quick; /* compares about 2^28 products' worth, though that may skip whole tiles */
} Case;

/* The arguments of --shape, --inputs and --layout. */
Status case_read_shape(Case *spec, const char *text, Error *err);
Status case_read_inputs(Case *spec, const char *text, Error *err);
Status case_read_layout(Case *spec, const char *text, Error *err);

/* The options of `sm100emit check` that select the case. */
void case_write(const Case *spec, Text *out);
