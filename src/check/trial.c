#include "src/check/trial.h"

#include "src/base/math.h"
#include "src/check/kind.h"
#include "src/plan/spec/mma.h"
#include "src/sim/sim.h"

enum { PURPOSE_ALPHA = 100 };

static const KindCheck *const kinds[] = {
    [KIND_GEMM] = &gemm_check, [KIND_GROUPED] = &gemm_check, [KIND_FLATMM_SN] = &flatmm_check,
    [KIND_MOE] = &layer_check, [KIND_MLP] = &layer_check,    [KIND_ROWWISE] = &rowwise_check,
};

static const KindCheck *check_for(const Config *config)
{
    return config_is_packing(config) ? &packing_check : kinds[config->kind];
}

static Status out_of_memory(Error *err)
{
    return fail(err, SM100EMIT_ENOMEM, "the host has too little memory to check this problem");
}

/* What the config alone says of a tensor. An alignment of 0 leaves the choice to the case. */
static TensorSpec demand_of(const Config *config, Tensor tensor)
{
    int own = AUTO;
    if (tensor == TENSOR_B_PART2 || tensor == TENSOR_B_PART3)
        tensor = TENSOR_B;
    if (tensor == TENSOR_A || tensor == TENSOR_NORM_WEIGHT)
        own = config->a_alignment;
    else if (tensor == TENSOR_B || tensor == TENSOR_B2)
        own = config->b_alignment;
    else if (tensor == TENSOR_C || tensor == TENSOR_RESIDUAL)
        own = config->c_alignment;
    bool of_groups =
        tensor == TENSOR_ZERO_B || tensor == TENSOR_ZERO_B2 ||
        (config->weight_only == true && (tensor == TENSOR_SCALE_B || tensor == TENSOR_SCALE_B2));
    if (of_groups)
        own = config->b_scale_alignment;
    bool weights = of_groups || tensor == TENSOR_B || tensor == TENSOR_B2 ||
                   tensor == TENSOR_SCALE_B || tensor == TENSOR_SCALE_B2 || tensor == TENSOR_BIAS ||
                   tensor == TENSOR_BIAS2 || tensor == TENSOR_GLOBAL_SCALE_B ||
                   tensor == TENSOR_NORM_WEIGHT || tensor == TENSOR_EXCEPTIONS ||
                   tensor == TENSOR_EXCEPTIONS2;
    return (TensorSpec){
        .alignment = own > 0 ? own : MAX(config->alignment, 0),
        .strided = !of_groups,
        .constant = weights && config->weights_constant,
    };
}

static float pick_alpha(const Trial *trial)
{
    Random random = inputs_random(trial, PURPOSE_ALPHA);
    float sign = random_one_in(&random, 2) ? -1 : 1;
    if (trial->spec.inputs == INPUTS_INTEGERS)
        return sign * (random_one_in(&random, 2) ? 0.5F : 2);
    return sign * (float)(1.1 + random_unit(&random) / 2);
}

Status trial_make(Trial *trial, const Config *config, const Contract *contract, const Case *spec,
                  Error *err)
{
    *trial = (Trial){.config = *config, .spec = *spec};
    fill_defaults_for_target(&trial->config);
    for (Tensor tensor = 0; tensor < TENSOR_COUNT; tensor++)
        trial->demands[tensor] =
            contract ? contract->tensors[tensor] : demand_of(&trial->config, tensor);
    if (contract && config->use_residual > 0 && (spec->arrangement & ARRANGE_IN_PLACE))
        trial->demands[TENSOR_C].alignment =
            MAX(trial->demands[TENSOR_C].alignment, trial->demands[TENSOR_RESIDUAL].alignment);

    trial->problem = sm100emit_problem_of(spec->m, spec->n, spec->k);
    trial->problem.batch = spec->batch;
    if (config->use_alpha > 0)
        trial->problem.alpha = pick_alpha(trial);
    check_for(config)->make(trial);
    return trial->out_of_memory ? out_of_memory(err) : SM100EMIT_OK;
}

static bool is_scale(Tensor tensor)
{
    return tensor == TENSOR_SCALE_A || tensor == TENSOR_SCALE_B || tensor == TENSOR_SCALE_C ||
           tensor == TENSOR_SCALE_B2;
}

/* The config says if an operand is transposed, but only their strides say so of scales. */
static sm100emit_tensor describe(const Array *array, CUdeviceptr buffer)
{
    sm100emit_tensor tensor = {
        .data = device_pointer(buffer + array->offset),
        .row_stride = array->tiled ? 0 : array->line_stride,
        .batch_stride = array->batch_stride,
    };
    if (array->transposed && is_scale(array->tensor)) {
        tensor.column_stride = array->line_stride;
        tensor.row_stride = 1;
    }
    return tensor;
}

static Status copy_in(const Trial *trial, CUdeviceptr buffer, const Array *array, Error *err)
{
    Range run;
    for (int64_t line = 0; array_next_run(array, &line, &run);)
        TRY(CU(trial->driver, cuMemcpyHtoD,
               (buffer + run.begin, array->memory + run.begin, run.end - run.begin), err));
    return SM100EMIT_OK;
}

Status trial_update(Trial *trial, Tensor tensor, Error *err)
{
    return copy_in(trial, trial->buffers[tensor], &trial->arrays[tensor], err);
}

static Status upload_tensor(Trial *trial, Tensor tensor, Error *err)
{
    const Driver *driver = trial->driver;
    const Array *array = &trial->arrays[tensor];
    CUdeviceptr *buffer = &trial->buffers[tensor];
    TRY(CU(driver, cuMemAlloc, (buffer, array->bytes), err));
    problem_set_tensor(&trial->problem, tensor, describe(array, *buffer));
    if (trial->written[tensor])
        return SM100EMIT_OK;
    if (driver->report && trial->demands[tensor].constant)
        DRIVER_SYMBOL(driver, sm100sim_declare_constant)(device_pointer(*buffer), array->bytes);
    return trial_update(trial, tensor, err);
}

Status trial_upload(Trial *trial, const Driver *driver, Error *err)
{
    trial->driver = driver;
    for (int i = 0; i < TENSOR_COUNT; i++) {
        /* In either order, since a kernel may care which of two tensors has the lower address. */
        Tensor tensor = (trial->spec.seed + trial->spec.inputs) % 2 ? TENSOR_COUNT - 1 - i : i;
        if (trial->arrays[tensor].memory && !(tensor == TENSOR_RESIDUAL && trial->in_place))
            TRY(upload_tensor(trial, tensor, err));
    }
    if (trial->in_place && trial->config.use_residual > 0)
        trial->problem.residual = trial->problem.c;
    return SM100EMIT_OK;
}

static void release_workspace(Trial *trial)
{
    if (trial->problem.workspace)
        trial->driver->cuMemFree((uintptr_t)trial->problem.workspace);
    trial->problem.workspace = NULL;
    trial->problem.workspace_bytes = 0;
}

/* The simulator reports a read of memory that nothing wrote; on a GPU, poison has to show it. */
Status trial_reserve(Trial *trial, const sm100emit_kernel *kernel, Error *err)
{
    const Driver *driver = trial->driver;
    size_t bytes;
    CUdeviceptr workspace;
    release_workspace(trial);
    TRY(sm100emit_workspace_size(kernel, &trial->problem, &bytes, err));
    if (!bytes)
        return SM100EMIT_OK;
    TRY(CU(driver, cuMemAlloc, (&workspace, bytes), err));
    trial->problem.workspace = device_pointer(workspace);
    trial->problem.workspace_bytes = bytes;
    return driver->report ? SM100EMIT_OK : CU(driver, cuMemsetD8, (workspace, POISON, bytes), err);
}

static Status poison(const Trial *trial, Tensor tensor, Error *err)
{
    Range run;
    for (int64_t line = 0; array_next_run(&trial->arrays[tensor], &line, &run);)
        TRY(CU(trial->driver, cuMemsetD8,
               (trial->buffers[tensor] + run.begin, POISON, run.end - run.begin), err));
    return SM100EMIT_OK;
}

/* What an output holds before the launch; NULL if that is poison. */
static const Array *old_contents(const Trial *trial, Tensor tensor)
{
    return tensor == TENSOR_C && trial->in_place ? &trial->arrays[TENSOR_RESIDUAL] : NULL;
}

Status trial_reset(Trial *trial, Error *err)
{
    for (Tensor tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        const Array *old = old_contents(trial, tensor);
        if (old)
            TRY(copy_in(trial, trial->buffers[tensor], old, err));
        else if (trial->written[tensor])
            TRY(poison(trial, tensor, err));
    }
    return CU(trial->driver, cuCtxSynchronize, (), err);
}

Status trial_download(Trial *trial, Error *err)
{
    TRY(CU(trial->driver, cuCtxSynchronize, (), err));
    for (Tensor tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        const Array *array = &trial->arrays[tensor];
        CUdeviceptr buffer = trial->buffers[tensor];
        Range run;
        for (int64_t line = 0; trial->written[tensor] && array_next_run(array, &line, &run);)
            TRY(CU(trial->driver, cuMemcpyDtoH,
                   (array->memory + run.begin, buffer + run.begin, run.end - run.begin), err));
    }
    return SM100EMIT_OK;
}

Status trial_compare(const Trial *trial, Verdict *verdict, Error *err)
{
    *verdict = (Verdict){0};
    for (Tensor tensor = 0; tensor < TENSOR_COUNT; tensor++)
        if (trial->written[tensor])
            verdict_scan(verdict, &trial->arrays[tensor], old_contents(trial, tensor));
    return check_for(&trial->config)->compare(trial, verdict) ? SM100EMIT_OK : out_of_memory(err);
}

Status trial_judge(Trial *trial, Verdict *verdict, Error *err)
{
    TRY(trial_download(trial, err));
    return trial_compare(trial, verdict, err);
}

Status trial_run(Trial *trial, const sm100emit_kernel *kernel, Verdict *verdict, Error *err)
{
    const sm100emit_kernel *sized_for = kernel;
    if (!kernel)
        TRY(sm100emit_best_kernel(&trial->config, &trial->problem, &sized_for, err));
    TRY(trial_reserve(trial, sized_for, err));
    TRY(trial_reset(trial, err));
    TRY(kernel ? sm100emit_launch(kernel, &trial->problem, err)
               : sm100emit_run(&trial->config, &trial->problem, err));
    return trial_judge(trial, verdict, err);
}

void trial_free(Trial *trial)
{
    release_workspace(trial);
    for (Tensor tensor = 0; tensor < TENSOR_COUNT; tensor++) {
        if (trial->buffers[tensor])
            trial->driver->cuMemFree(trial->buffers[tensor]);
        trial->buffers[tensor] = 0;
        array_free(&trial->arrays[tensor]);
        array_free(&trial->unpacked[tensor]);
    }
}
