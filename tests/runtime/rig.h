/* Products of small integers on a GPU or the simulator, whose every bit is known. */
#pragma once

#include "src/runtime/card.h"
#include "src/runtime/context.h"

extern const Driver *rig_driver;
extern Card rig_card;

/* Opens and selects the driver, and makes its first device current. */
Status rig_open(DriverKind kind, Error *err);

/* Starts afresh on a simulated card; a zero is the simulator's default. */
void rig_simulate(int capability, int sm_count, int device_count, int driver_version);

/* Ends the test if a call that is not under test fails. */
void rig_must(CUresult result, const char *call);
#define MUST(name, arguments) rig_must(rig_driver->name arguments, #name) // NOLINT
#define RIG_SYMBOL(name) DRIVER_SYMBOL(rig_driver, name)

void *rig_alloc(size_t bytes);
void rig_free(const void *data);
CUstream rig_stream(void);
CUcontext rig_current_context(void);
CUfunction rig_function(const char *ptx, const char *name, CUmodule *module);
void rig_launch(CUfunction function, int threads, CUstream stream, void **params);

/* Ends a capture and gives its graph, or NULL if it was spoilt. */
CUgraphExec rig_end_capture(CUstream stream);

/* Zero means dense, aligned, bf16 and absent. */
typedef struct {
    int m, n, k, batch;
    const char *config;
    int64_t a_stride, b_stride, c_stride;
    int a_offset, b_offset, c_offset, bias_offset; /* elements past an aligned address */
    bool f16, transpose_a, shared_b, bias, in_place, workspace;
    float alpha;
} Recipe;

/* 16-bit elements in device memory. */
typedef struct {
    void *base;
    sm100emit_tensor tensor;
    int batches, rows, columns;
} Matrix;

typedef struct {
    Recipe recipe;
    sm100emit_config *config;
    sm100emit_problem problem;
    Matrix a, b, c, bias;
    unsigned seed;
    Error error;
} Product;

Product product_new(Recipe recipe);
void product_free(Product *product);

/* Writes new inputs in place, and spoils the output. */
void product_fill(Product *product, unsigned seed);

/* These explain a failure in a TAP comment. */
bool product_launch(Product *product);
bool product_is_right(const Product *product);
bool product_runs(Product *product); /* both */
bool recipe_runs(Recipe recipe);
