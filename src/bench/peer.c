/* cuBLASLt is column-major, so it computes the transposed product: its A is our b. */
#include "src/bench/peer.h"

#include <dlfcn.h>

#include "src/base/math.h"

enum { WORKSPACE_BYTES = 32 << 20, BEST_ALIGNMENT = 256 };

static Status check(const Peer *peer, const char *call, cublasStatus_t status, Error *err)
{
    if (status == CUBLAS_STATUS_SUCCESS)
        return SM100EMIT_OK;
    return fail(err, SM100EMIT_EDRIVER, "cublasLt%s: %s", call, peer->api.GetStatusString(status));
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments bring their own
#define LT(name, arguments) TRY(check(peer, #name, peer->api.name arguments, err))

/* Sets an attribute to a value of the C type that cublasLt.h documents for it. */
#define SET(kind, object, attribute, type, value) \
    LT(kind##SetAttribute, (object, attribute, &(type){value}, sizeof(type)))
#define SET_OPERATION(attribute, type, value) \
    SET(MatmulDesc, peer->operation, CUBLASLT_MATMUL_DESC_##attribute, type, value)
#define SET_PREFERENCE(attribute, type, value) \
    SET(MatmulPreference, peer->preference, CUBLASLT_MATMUL_PREF_##attribute, type, value)

static Status bind(void *library, const char *name, void *function, Error *err)
{
    void *address = dlsym(library, name);
    memcpy(function, (const void *)&address, sizeof address);
    return address ? SM100EMIT_OK : fail(err, SM100EMIT_EMISSING, "%s", dlerror());
}

static Status load(Peer *peer, Error *err)
{
    void *library = dlopen(peer->library, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(err, SM100EMIT_EMISSING, "%s", dlerror());
#define BIND(name, parameters) TRY(bind(library, "cublasLt" #name, (void *)&peer->api.name, err));
    CUBLASLT_FUNCTIONS(BIND)
    BIND(GetStatusString, )
    TRY(buffer_reserve(peer->gpu, &peer->workspace, WORKSPACE_BYTES, err));
    LT(Create, (&peer->handle));
    return SM100EMIT_OK;
}

static void forget_problem(Peer *peer)
{
    cublasLtMatrixLayout_t *layouts[] = {&peer->weights, &peer->activations, &peer->addend,
                                         &peer->output};
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        if (*layouts[i])
            peer->api.MatrixLayoutDestroy(*layouts[i]);
        *layouts[i] = NULL;
    }
    if (peer->operation)
        peer->api.MatmulDescDestroy(peer->operation);
    if (peer->preference)
        peer->api.MatmulPreferenceDestroy(peer->preference);
    peer->operation = NULL;
    peer->preference = NULL;
    peer->algorithm_count = 0;
}

static Status describe_matrix(const Peer *peer, cublasLtMatrixLayout_t *layout, const Array *x,
                              Error *err)
{
    static const cudaDataType types[] = {
        [TYPE_BF16] = CUDA_R_16BF,    [TYPE_F16] = CUDA_R_16F,      [TYPE_F32] = CUDA_R_32F,
        [TYPE_E4M3] = CUDA_R_8F_E4M3, [TYPE_E5M2] = CUDA_R_8F_E5M2, [TYPE_E2M1] = CUDA_R_4F_E2M1};
    int64_t along = x->transposed ? x->rows : x->columns;
    int64_t across = x->transposed ? x->columns : x->rows;
    LT(MatrixLayoutCreate,
       (layout, types[x->type], (uint64_t)along, (uint64_t)across, x->line_stride));
    if (x->batches > 1) {
        SET(MatrixLayout, *layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t,
            (int32_t)x->batches);
        SET(MatrixLayout, *layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, int64_t,
            x->batch_stride);
    }
    return SM100EMIT_OK;
}

/* The epilogue that cuBLASLt applies itself, or 0. It would add a residual too early. */
static uint32_t own_epilogue(const Config *config)
{
    if (config->epilogue == EPILOGUE_NONE)
        return CUBLASLT_EPILOGUE_DEFAULT;
    if (config->use_residual)
        return 0;
    if (config->epilogue == EPILOGUE_GELU || config->epilogue == EPILOGUE_GELU_TANH)
        return CUBLASLT_EPILOGUE_GELU;
    return config->epilogue == EPILOGUE_RELU ? CUBLASLT_EPILOGUE_RELU : 0;
}

static Status describe_scaling(const Peer *peer, const Config *config, Error *err)
{
    static const int32_t modes[] = {
        [SCALING_ROW] = CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F,
        [SCALING_BLOCK128] = CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F,
        [SCALING_MXFP8] = CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0,
        [SCALING_MXFP4] = CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0,
        [SCALING_NVFP4] = CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3,
    };
    if (config->fast_accum && type_bits(config->a_type) == 8)
        SET_OPERATION(FAST_ACCUM, int8_t, 1);
    if (config->scaling == SCALING_NONE || config->scaling == SCALING_TENSOR)
        return SM100EMIT_OK;
    int32_t mode = modes[config->scaling];
    SET_OPERATION(B_SCALE_MODE, int32_t, mode);
    if (config->scaling == SCALING_BLOCK128)
        mode = CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F;
    SET_OPERATION(A_SCALE_MODE, int32_t, mode);
    return SM100EMIT_OK;
}

static Status describe_operation(Peer *peer, const Config *config, Error *err)
{
    LT(MatmulDescCreate, (&peer->operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    SET_OPERATION(TRANSA, int32_t, config->transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    SET_OPERATION(TRANSB, int32_t, config->transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    uint32_t epilogue = peer->two_kernels ? CUBLASLT_EPILOGUE_DEFAULT : own_epilogue(config);
    if (config->use_bias)
        epilogue = (epilogue & ~(uint32_t)CUBLASLT_EPILOGUE_DEFAULT) | CUBLASLT_EPILOGUE_BIAS;
    SET_OPERATION(EPILOGUE, uint32_t, epilogue);
    return describe_scaling(peer, config, err);
}

static Status point_at_vectors(const Peer *peer, const Problem *problem, Error *err)
{
    if (problem->bias.data)
        SET_OPERATION(BIAS_POINTER, const void *, problem->bias.data);
    if (problem->scale_a.data) {
        SET_OPERATION(A_SCALE_POINTER, const void *, problem->scale_b.data);
        SET_OPERATION(B_SCALE_POINTER, const void *, problem->scale_a.data);
    }
    return SM100EMIT_OK;
}

/* Of the addresses and the strides. */
static uint32_t alignment_of(const Array *x)
{
    int64_t strides = (x->line_stride | x->batch_stride) * type_bits(x->type) / 8;
    return (uint32_t)power_of_two_in((int64_t)x->offset | strides, BEST_ALIGNMENT);
}

static Status find_algorithms(Peer *peer, const Array *arrays, Error *err)
{
    uint32_t c_alignment = alignment_of(&arrays[TENSOR_C]);
    uint32_t residual_alignment = MIN(alignment_of(&arrays[TENSOR_RESIDUAL]), c_alignment);
    LT(MatmulPreferenceCreate, (&peer->preference));
    SET_PREFERENCE(MAX_WORKSPACE_BYTES, uint64_t, WORKSPACE_BYTES);
    SET_PREFERENCE(MIN_ALIGNMENT_A_BYTES, uint32_t, alignment_of(&arrays[TENSOR_B]));
    SET_PREFERENCE(MIN_ALIGNMENT_B_BYTES, uint32_t, alignment_of(&arrays[TENSOR_A]));
    SET_PREFERENCE(MIN_ALIGNMENT_C_BYTES, uint32_t, residual_alignment);
    SET_PREFERENCE(MIN_ALIGNMENT_D_BYTES, uint32_t, c_alignment);
    LT(MatmulAlgoGetHeuristic,
       (peer->handle, peer->operation, peer->weights, peer->activations, peer->addend, peer->output,
        peer->preference, MAX_ALGORITHMS, peer->algorithms, &peer->algorithm_count));
    if (peer->algorithm_count == 0)
        return fail(err, SM100EMIT_EMISSING, "cuBLASLt has no algorithm for it");
    return SM100EMIT_OK;
}

/* Turns `product`, which starts as c, into the dense sums that the activation kernel reads. */
static Status prepare_activation(Peer *peer, const Trial *trial, Array *product, Error *err)
{
    Config config = trial->config;
    config.n = (int)trial->spec.n;
    if (trial->spec.arrangement & ARRANGE_PADDED)
        return fail(err, SM100EMIT_EMISSING, "the activation kernel needs a dense output");
    TRY(activation_prepare(peer->gpu, &peer->activation, &config, err));
    product->columns = product->line_stride = config.n;
    product->batch_stride = product->rows * config.n;
    return buffer_reserve(peer->gpu, &peer->sums, 2 * product->bytes, err);
}

Status peer_prepare(Peer *peer, const Trial *trial, Error *err)
{
    forget_problem(peer);
    Scaling scaling = trial->config.scaling;
    if (trial->config.b_part2_rows != AUTO || scaling_preset(scaling)->of_a != scaling ||
        trial->config.weight_only == true)
        return fail(err, SM100EMIT_EMISSING, "cuBLASLt takes one B, scaled as A is");
    if (!peer->handle)
        TRY(load(peer, err));
    Array product = trial->arrays[TENSOR_C];
    peer->two_kernels = !own_epilogue(&trial->config);
    if (peer->two_kernels)
        TRY(prepare_activation(peer, trial, &product, err));
    const Array *residual = &trial->arrays[TENSOR_RESIDUAL];
    TRY(describe_operation(peer, &trial->config, err));
    TRY(point_at_vectors(peer, &trial->problem, err));
    TRY(describe_matrix(peer, &peer->weights, &trial->arrays[TENSOR_B], err));
    TRY(describe_matrix(peer, &peer->activations, &trial->arrays[TENSOR_A], err));
    TRY(describe_matrix(peer, &peer->addend,
                        residual->memory && !peer->two_kernels ? residual : &product, err));
    TRY(describe_matrix(peer, &peer->output, &product, err));
    return find_algorithms(peer, trial->arrays, err);
}

Status peer_launch(const Peer *peer, int algorithm, const Problem *problem, Error *err)
{
    void *out = peer->two_kernels ? device_pointer(peer->sums.address) : (void *)problem->c.data;
    bool adds = problem->residual.data && !peer->two_kernels;
    float beta = adds ? 1 : 0;
    TRY(point_at_vectors(peer, problem, err));
    LT(Matmul, (peer->handle, peer->operation, &problem->alpha, problem->b.data, peer->weights,
                problem->a.data, peer->activations, &beta, adds ? problem->residual.data : out,
                peer->addend, out, peer->output, &peer->algorithms[algorithm].algo,
                device_pointer(peer->workspace.address), peer->workspace.bytes, peer->gpu->stream));
    if (!peer->two_kernels)
        return SM100EMIT_OK;
    return activation_launch(peer->gpu, &peer->activation, peer->sums.address, problem, err);
}
