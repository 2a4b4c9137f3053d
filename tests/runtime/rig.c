#include "tests/runtime/rig.h"

#include <math.h>

#include "src/base/math.h"
#include "src/sim/sim.h"
#include "tests/tap.h"

enum { WORKSPACE_BYTES = 4 << 20 };

const Driver *rig_driver;
Card rig_card;

Status rig_open(DriverKind kind, Error *err)
{
    TRY(driver_open(kind, &rig_driver, err));
    driver_select(rig_driver);
    return context_adopt(rig_driver, &rig_card, err);
}

void rig_simulate(int capability, int sm_count, int device_count, int driver_version)
{
    Error err;
    sm100emit_unload_all();
    if (driver_open(DRIVER_SIM, &rig_driver, &err))
        bail_out(err.message);
    MUST(cuCtxSetCurrent, (NULL));
    SimOptions options = {.major = capability / 10,
                          .minor = capability % 10,
                          .sm_count = sm_count,
                          .device_count = device_count,
                          .driver_version = driver_version};
    RIG_SYMBOL(sm100sim_configure)(&options);
    if (rig_open(DRIVER_SIM, &err))
        bail_out(err.message);
}

void rig_must(CUresult result, const char *call)
{
    Error err;
    if (driver_check(rig_driver, call, result, &err))
        bail_out(err.message);
}

void *rig_alloc(size_t bytes)
{
    CUdeviceptr address = 0;
    MUST(cuMemAlloc, (&address, bytes));
    return device_pointer(address);
}

void rig_free(const void *data)
{
    if (data)
        MUST(cuMemFree, ((uintptr_t)data));
}

CUstream rig_stream(void)
{
    CUstream stream = NULL;
    MUST(cuStreamCreate, (&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

CUcontext rig_current_context(void)
{
    CUcontext context = NULL;
    MUST(cuCtxGetCurrent, (&context));
    return context;
}

CUfunction rig_function(const char *ptx, const char *name, CUmodule *module)
{
    CUfunction function = NULL;
    MUST(cuModuleLoadData, (module, ptx));
    MUST(cuModuleGetFunction, (&function, *module, name));
    return function;
}

void rig_launch(CUfunction function, int threads, CUstream stream, void **params)
{
    CUlaunchConfig config = {1, 1, 1, threads, 1, 1, .hStream = stream};
    MUST(cuLaunchKernelEx, (&config, function, params, NULL));
}

CUgraphExec rig_end_capture(CUstream stream)
{
    CUgraph graph = NULL;
    CUgraphExec exec = NULL;
    if (rig_driver->cuStreamEndCapture(stream, &graph))
        return NULL;
    MUST(cuGraphInstantiateWithFlags, (&exec, graph, 0));
    MUST(cuGraphDestroy, (graph));
    return exec;
}

static void *host_array(size_t count, size_t size)
{
    void *array = calloc(count + 1, size);
    if (!array)
        bail_out("out of memory");
    return array;
}

static size_t matrix_count(const Matrix *matrix)
{
    return (size_t)matrix->batches * matrix->rows * matrix->columns;
}

static Matrix matrix_new(int batches, int rows, int columns, int64_t stride, int offset)
{
    Matrix matrix = {.batches = batches, .rows = rows, .columns = columns};
    if (matrix_count(&matrix) == 0)
        return matrix;
    int64_t pitch = stride ? stride : columns;
    matrix.base = rig_alloc(2 * (offset + ((int64_t)batches * rows - 1) * pitch + columns));
    matrix.tensor = (sm100emit_tensor){.data = (uint16_t *)matrix.base + offset,
                                       .row_stride = stride,
                                       .batch_stride = batches > 1 ? rows * pitch : 0};
    return matrix;
}

static void matrix_copy(const Matrix *matrix, uint16_t *host, bool to_device)
{
    size_t count = matrix_count(matrix),
           run = matrix->tensor.row_stride ? (size_t)matrix->columns : count;
    MUST(cuCtxSynchronize, ());
    for (size_t i = 0; i * run < count; i++) {
        CUdeviceptr address = (uintptr_t)matrix->tensor.data + 2 * i * matrix->tensor.row_stride;
        if (to_device)
            MUST(cuMemcpyHtoD, (address, host + i * run, 2 * run));
        else
            MUST(cuMemcpyDtoH, (host + i * run, address, 2 * run));
    }
    MUST(cuCtxSynchronize, ());
}

static uint16_t *matrix_read(const Matrix *matrix)
{
    uint16_t *host = host_array(matrix_count(matrix), sizeof *host);
    matrix_copy(matrix, host, false);
    return host;
}

/* Rounds to nearest even. The values here are zero or normal in both types. */
static uint16_t encode(float value, bool f16)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    if (!f16 || value == 0)
        return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
    uint32_t size = (bits & 0x7FFFFFFF) - ((127 - 15) << 23);
    return (bits >> 31 << 15) | (size + 0xFFF + (size >> 13 & 1)) >> 13;
}

/* From -2 to 2, by the seed, the matrix and the place. */
static float *integers(const Product *product, const Matrix *matrix)
{
    float *values = host_array(matrix_count(matrix), sizeof *values);
    uint64_t state =
        product->seed * 4ULL + (matrix == &product->a) + 2ULL * (matrix == &product->b);
    for (size_t i = 0; i < matrix_count(matrix); i++) {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        values[i] = (float)((state >> 33) % 5) - 2;
    }
    return values;
}

static void matrix_fill(const Product *product, const Matrix *matrix, bool spoil)
{
    float *values = integers(product, matrix);
    uint16_t *host = host_array(matrix_count(matrix), sizeof *host);
    for (size_t i = 0; i < matrix_count(matrix); i++)
        host[i] = spoil ? 0xFFFF : encode(values[i], product->recipe.f16);
    matrix_copy(matrix, host, true);
    free(host);
    free(values);
}

void product_fill(Product *product, unsigned seed)
{
    product->seed = seed;
    matrix_fill(product, &product->a, false);
    matrix_fill(product, &product->b, false);
    matrix_fill(product, &product->bias, false);
    matrix_fill(product, &product->c, !product->recipe.in_place);
}

static sm100emit_config *config_of(const Recipe *r)
{
    char text[512];
    snprintf(text, sizeof text, "%s%s%s", r->f16 ? "a_type=f16\nb_type=f16\nc_type=f16\n" : "",
             r->transpose_a ? "transpose_a=true\n" : "", r->config ? r->config : "");
    sm100emit_config *config = NULL;
    Error err;
    if (*text && sm100emit_config_parse(text, NULL, &config, &err))
        bail_out(err.message);
    return config;
}

Product product_new(Recipe r)
{
    r.batch = MAX(r.batch, 1);
    r.alpha = r.alpha == 0 ? 1 : r.alpha;
    Product p = {.recipe = r, .config = config_of(&r)};
    p.a = matrix_new(r.batch, r.transpose_a ? r.k : r.m, r.transpose_a ? r.m : r.k, r.a_stride,
                     r.a_offset);
    p.b = matrix_new(r.shared_b ? 1 : r.batch, r.n, r.k, r.b_stride, r.b_offset);
    p.c = matrix_new(r.batch, r.m, r.n, r.c_stride, r.c_offset);
    p.bias = matrix_new(r.bias, 1, r.n, 0, r.bias_offset);
    p.problem = sm100emit_problem_of(r.m, r.n, r.k);
    p.problem.batch = r.batch;
    p.problem.alpha = r.alpha;
    p.problem.a = p.a.tensor;
    p.problem.b = p.b.tensor;
    p.problem.c = p.c.tensor;
    p.problem.bias = p.bias.tensor;
    if (r.in_place)
        p.problem.residual = p.c.tensor;
    if (r.workspace) {
        p.problem.workspace = rig_alloc(WORKSPACE_BYTES);
        p.problem.workspace_bytes = WORKSPACE_BYTES;
    }
    product_fill(&p, 1);
    return p;
}

void product_free(Product *product)
{
    rig_free(product->a.base);
    rig_free(product->b.base);
    rig_free(product->c.base);
    rig_free(product->bias.base);
    rig_free(product->problem.workspace);
    sm100emit_config_free(product->config);
}

bool product_launch(Product *product)
{
    Status status = sm100emit_run(product->config, &product->problem, &product->error);
    if (status)
        diag("%s", product->error.message);
    return !status;
}

static float dot(const Recipe *r, const float *a, const float *b, size_t index)
{
    size_t column = index % r->n, row = index / r->n % r->m, batch = index / r->n / r->m;
    a += batch * r->m * r->k + (r->transpose_a ? row : row * r->k);
    b += ((r->shared_b ? 0 : batch) * r->n + column) * r->k;
    float sum = 0;
    for (size_t k = 0; k < (size_t)r->k; k++)
        sum += a[r->transpose_a ? k * r->m : k] * b[k];
    return sum;
}

bool product_is_right(const Product *p)
{
    const Recipe *r = &p->recipe;
    float *a = integers(p, &p->a), *b = integers(p, &p->b);
    float *bias = integers(p, &p->bias), *old = integers(p, &p->c);
    uint16_t *got = matrix_read(&p->c);
    bool right = true;
    for (size_t i = 0; right && i < matrix_count(&p->c); i++) {
        float sum = r->alpha * dot(r, a, b, i) + (r->bias ? bias[i % r->n] : 0) +
                    (r->in_place ? old[i] : 0);
        right = got[i] == encode(sum, r->f16) || (sum == 0 && got[i] == 0x8000);
        if (!right)
            diag("%dx%dx%d: element %zu is %#x, not %g", r->m, r->n, r->k, i, got[i], sum);
    }
    free(a);
    free(b);
    free(bias);
    free(old);
    free(got);
    return right;
}

bool product_runs(Product *product)
{
    return product_launch(product) && product_is_right(product);
}

bool recipe_runs(Recipe recipe)
{
    Product product = product_new(recipe);
    bool right = product_runs(&product);
    product_free(&product);
    return right;
}
