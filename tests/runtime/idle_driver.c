#include "tests/runtime/idle_driver.h"
#include "tests/tap.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

Driver idle_driver;
atomic_int idle_loads;

// NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter, bugprone-macro-parentheses)
#define DEFINE_IDLE(name, suffix, parameters) \
    static CUresult idle_##name parameters    \
    {                                         \
        return CUDA_SUCCESS;                  \
    }
DRIVER_FUNCTIONS(DEFINE_IDLE)

static CUresult get_context(CUcontext *context)
{
    *context = (CUcontext)&idle_driver;
    return CUDA_SUCCESS;
}

static CUresult get_stream_context(CUstream stream, CUcontext *context)
{
    return get_context(context);
}

static CUresult get_id(CUcontext context, unsigned long long *id)
{
    *id = 1;
    return CUDA_SUCCESS;
}

static CUresult get_version(int *version)
{
    *version = 13000;
    return CUDA_SUCCESS;
}

static CUresult get_attribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    *value = attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT       ? 132
             : attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9
                                                                         : 0;
    return CUDA_SUCCESS;
}

static CUresult count_blocks(int *blocks, CUfunction function, int threads, size_t shared_bytes)
{
    *blocks = 1;
    return CUDA_SUCCESS;
}

static CUresult count_clusters(int *clusters, CUfunction function, const CUlaunchConfig *launch)
{
    *clusters = 132;
    return CUDA_SUCCESS;
}

static CUresult load(CUlibrary *library, const void *image, CUjit_option *options, void **values,
                     unsigned count, CUlibraryOption *load_options, void **load_values,
                     unsigned load_count)
{
    atomic_fetch_add_explicit(&idle_loads, 1, memory_order_relaxed);
    return CUDA_SUCCESS;
}
// NOLINTEND(misc-unused-parameters, readability-non-const-parameter, bugprone-macro-parentheses)

__attribute__((constructor)) static void fill_idle_driver(void)
{
#define NAME_IDLE(name, suffix, parameters) .name = idle_##name,
    idle_driver = (Driver){DRIVER_FUNCTIONS(NAME_IDLE)};
    idle_driver.cuCtxGetCurrent = get_context;
    idle_driver.cuStreamGetCtx = get_stream_context;
    idle_driver.cuDriverGetVersion = get_version;
    idle_driver.cuCtxGetId = get_id;
    idle_driver.cuDeviceGetAttribute = get_attribute;
    idle_driver.cuOccupancyMaxActiveBlocksPerMultiprocessor = count_blocks;
    idle_driver.cuOccupancyMaxActiveClusters = count_clusters;
    idle_driver.cuLibraryLoadData = load;
}

sm100emit_problem idle_problem(int m, int n, int k)
{
    sm100emit_problem problem = sm100emit_problem_of(m, n, k);
    problem.a.data = device_pointer(1ULL << 44);
    problem.b.data = device_pointer(2ULL << 44);
    problem.c.data = device_pointer(3ULL << 44);
    return problem;
}

sm100emit_config *idle_config(const char *text)
{
    sm100emit_config *config = NULL;
    Error err;
    if (sm100emit_config_parse(text, NULL, &config, &err))
        bail_out(err.message);
    return config;
}
