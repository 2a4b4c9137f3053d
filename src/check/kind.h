/* What each kind of kernel supplies to a trial, and what it builds its inputs with. */
#pragma once

#include "src/check/random.h"
#include "src/check/trial.h"

typedef struct {
    /* Adds the tensors. Running out of memory is noted in the trial and checked afterwards. */
    void (*make)(Trial *trial);
    /* Compares the downloaded outputs with the reference. False if memory ran out. */
    bool (*compare)(const Trial *trial, Verdict *verdict);
} KindCheck;

extern const KindCheck gemm_check, flatmm_check, layer_check, rowwise_check, packing_check;

/* The trial's own sequence for one purpose, which is a Tensor or any number above them. */
Random inputs_random(const Trial *trial, int purpose);

/*
 * Each of these takes an array of which only the type and the shape are set. The first adds it
 * with all elements 0, for the caller to set; it returns NULL if the array has no memory.
 */
Array *inputs_add_zeros(Trial *trial, Tensor tensor, Array shape);

/* Signed values with this root mean square, or else small integers. */
void inputs_add_values(Trial *trial, Tensor tensor, Array shape, double rms);

/*
 * An operand of [batches][rows][K], with the scales that the config's `scaling` gives it, such that
 * the scaled values have this root mean square. `global` is TENSOR_COUNT if there is no such
 * tensor.
 */
typedef struct {
    Tensor codes, scales, global, zero_points;
} OperandTensors;
void inputs_add_operand(Trial *trial, OperandTensors tensors, Array shape, double rms);

/* The weights and the bias of `shape`, cut into the config's parts. */
void inputs_add_weights(Trial *trial, OperandTensors tensors, Tensor bias, Array shape, double rms);

/* Replaces an operand's codes by one in each row, whose scaled value has that root mean square. */
void inputs_thin_out(Trial *trial, Tensor codes);

/* The type, shape and order of `scales`, which go with these codes. */
Array inputs_scale_shape(const Trial *trial, Tensor scales, const Array *codes);

/* The root mean square for both operands that makes sums of K products lie near 1. */
double inputs_operand_rms(int64_t k);

/* One if the config does not say; whether it must is for the planner to tell. */
static inline int inputs_experts(const Trial *trial)
{
    return MAX(trial->config.num_experts, 1);
}

static inline bool inputs_are_widened(const Trial *trial, Tensor codes)
{
    return trial->config.weight_only == true && codes != TENSOR_A;
}

/* The code that stands for 0 where no zero point says otherwise. */
static inline int inputs_zero_code(DataType type)
{
    return type == TYPE_INT4 ? 8 : type == TYPE_INT8 ? 128 : 0;
}

/* TENSOR_OFFSETS, for the config's experts. */
void inputs_add_offsets(Trial *trial, int64_t rows);

void inputs_add_output(Trial *trial, Tensor tensor, Array shape);

/* TENSOR_C, with a residual if the config has one, or with old contents if it is `added_to`. */
void inputs_add_result(Trial *trial, Array shape, bool added_to);
