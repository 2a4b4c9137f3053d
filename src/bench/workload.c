#include "src/bench/workload.h"

#include <math.h>

#include "src/base/math.h"
#include "src/bench/routing.h"
#include "src/sim/sim.h"

enum {
    /* A ring of several rotations: what one contender leaves in L2 is then no help to the next. */
    RING_ROTATIONS = 8,
    MAX_COPIES = 2048,
    COPY_ALIGNMENT = 1024,
};

/* An H100 80GB HBM3, as measured. Narrower operands multiply faster in proportion. */
static const double bytes_per_us = 3.2e6, latency_us = 0.7, bf16_flops_per_us = 800e6;

static const Tensor weights[] = {
    TENSOR_B,          TENSOR_B2,          TENSOR_SCALE_B, TENSOR_SCALE_B2,   TENSOR_BIAS,
    TENSOR_BIAS2,      TENSOR_NORM_WEIGHT, TENSOR_B_PART2, TENSOR_B_PART3,    TENSOR_BIAS_PART2,
    TENSOR_BIAS_PART3, TENSOR_ZERO_B,      TENSOR_ZERO_B2, TENSOR_EXCEPTIONS, TENSOR_EXCEPTIONS2};

Problem workload_sizes(const Config *config)
{
    Problem problem = sm100emit_problem_of(config->m, MAX(config->n, 0), config->k);
    problem.batch = MAX(config->batch_size, 1);
    return problem;
}

static double matrix_elements(const Array *array)
{
    return (double)array->rows * (double)array->columns;
}

static double data_bytes(const Array *array)
{
    return (double)array->batches * matrix_elements(array) * type_bits(array->type) / 8;
}

static Work count_work(const Trial *trial)
{
    const Array *arrays = trial->arrays;
    Load load = routing_load(trial);
    Work work = {0};
    for (Tensor tensor = 0; tensor < TENSOR_COUNT; tensor++)
        work.bytes += data_bytes(&arrays[tensor]);
    for (int i = 0; i < COUNT_OF(weights); i++) {
        double bytes = data_bytes(&arrays[weights[i]]);
        work.weight_bytes += bytes * load.live_share;
        work.bytes -= bytes * (1 - load.live_share);
    }
    double elements = matrix_elements(trial_values(trial, TENSOR_B2));
    for (int i = 0; i < MAX_B_PARTS; i++)
        elements += matrix_elements(trial_values(trial, tensor_part(TENSOR_B, i)));
    work.flops = 2 * (double)load.rows * elements;
    Tensor multiplied = trial->config.weight_only == true ? TENSOR_A : TENSOR_B;
    double rate = bf16_flops_per_us * 16 / type_bits(arrays[multiplied].type);
    work.floor_us = fmax(work.bytes / bytes_per_us + latency_us, work.flops / rate);
    return work;
}

static void lay_out_ring(BenchInputs *w)
{
    w->copy_bytes = w->next_copy = 0;
    for (int i = 0; i < COUNT_OF(weights); i++) {
        w->places[weights[i]] = w->copy_bytes;
        w->copy_bytes += ROUND_UP(w->trial.arrays[weights[i]].bytes, COPY_ALIGNMENT);
    }
    /* Of a layer of experts, a call reads only the live ones. */
    double rotation = (double)w->rotation_bytes;
    double copies = fmax(RING_ROTATIONS * rotation / fmax((double)w->copy_bytes, 1),
                         rotation / fmax(w->work.weight_bytes, 1));
    w->copies = (size_t)fmin(fmax(ceil(copies), 2), MAX_COPIES);
}

static Status fill_ring(BenchInputs *w, Error *err)
{
    const Driver *driver = w->gpu->driver;
    size_t bytes = w->copies * w->copy_bytes;
    if (bytes > w->ring.bytes) /* with room to spare, so that it seldom grows again */
        TRY(buffer_reserve(w->gpu, &w->ring, bytes + w->rotation_bytes, err));
    CUdeviceptr ring = w->ring.address;
    if (bytes > 0)
        TRY(CU(driver, cuMemsetD8, (ring, POISON, w->copy_bytes), err));
    for (int i = 0; i < COUNT_OF(weights); i++) {
        Tensor t = weights[i];
        if (w->trial.buffers[t])
            TRY(CU(driver, cuMemcpyDtoD,
                   (ring + w->places[t], w->trial.buffers[t], w->trial.arrays[t].bytes), err));
    }
    for (size_t full = w->copy_bytes; full < bytes; full *= 2)
        TRY(CU(driver, cuMemcpyDtoD, (ring + full, ring, MIN(full, bytes - full)), err));
    if (driver->report && bytes > 0)
        DRIVER_SYMBOL(driver, sm100sim_declare_constant)(device_pointer(ring), bytes);
    return SM100EMIT_OK;
}

/* Sizes that force a lower alignment leave the tensors dense. A config that names one does not. */
static bool says_unaligned(const Config *config)
{
    const int said[] = {config->alignment, config->a_alignment, config->b_alignment,
                        config->c_alignment};
    for (int i = 0; i < COUNT_OF(said); i++)
        if (said[i] > 0 && said[i] < 16)
            return true;
    return false;
}

Status workload_prepare(BenchInputs *w, const Config *config, const Plan *plan, Error *err)
{
    Problem sizes = workload_sizes(config);
    Case spec = {.m = sizes.m, .n = sizes.n, .k = sizes.k, .batch = sizes.batch, .quick = true};
    spec.arrangement = says_unaligned(config) ? ARRANGE_PADDED : 0;
    /* Block scales lie column by column, as cuBLASLt and PyTorch require them. */
    if (config->scaling == SCALING_BLOCK128 && config->kind == KIND_GEMM)
        spec.arrangement |= ARRANGE_TRANSPOSED_SCALES;
    trial_free(&w->trial);
    TRY(trial_make(&w->trial, &plan->config, &plan->contract, &spec, err));
    routing_draw(&w->trial, w->skewed);
    TRY(trial_upload(&w->trial, w->gpu->driver, err));
    TRY(trial_reset(&w->trial, err));
    w->work = count_work(&w->trial);
    lay_out_ring(w);
    return fill_ring(w, err);
}

Status workload_admit(BenchInputs *w, const sm100emit_kernel *kernel, Error *err)
{
    size_t bytes = 0;
    TRY(sm100emit_workspace_size(kernel, &w->trial.problem, &bytes, err));
    return buffer_reserve(w->gpu, &w->workspace, bytes, err);
}

Problem workload_next(BenchInputs *w)
{
    Problem problem = w->trial.problem;
    problem.stream = w->gpu->stream;
    problem.workspace = device_pointer(w->workspace.address);
    problem.workspace_bytes = w->workspace.bytes;
    CUdeviceptr copy = w->ring.address + w->next_copy * w->copy_bytes;
    w->next_copy = (w->next_copy + 1) % w->copies;
    for (int i = 0; i < COUNT_OF(weights); i++) {
        Tensor t = weights[i];
        sm100emit_tensor tensor = *problem_tensor(&problem, t);
        if (tensor.data)
            tensor.data = device_pointer(copy + w->places[t] + w->trial.arrays[t].offset);
        problem_set_tensor(&problem, t, tensor);
    }
    return problem;
}

void workload_free(BenchInputs *w)
{
    trial_free(&w->trial);
    buffer_free(w->gpu, &w->workspace);
    buffer_free(w->gpu, &w->ring);
}
