/* Launches: the refusals of a real driver, then the machine. */
#include "src/sim/driver/driver.h"

#include <string.h>

enum { PORTABLE_CLUSTER = 8, MAX_BLOCK_Z = 64, MAX_GRID_YZ = 65535 };

/* CUlaunchAttribute and CUlaunchConfig. */

typedef struct {
    int id;
    union {
        char pad[64];
        uint64_t align;
        Dim3 cluster;
        int allowed;
    } value;
} LaunchAttribute;

typedef struct {
    Dim3 grid, block;
    unsigned shared_bytes;
    Stream *stream;
    const LaunchAttribute *attributes;
    unsigned attribute_count;
} LaunchConfig;

#define XYZ(dim) (dim).x, (dim).y, (dim).z

static bool same(Dim3 a, Dim3 b)
{
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

static bool fits(Dim3 dim, Dim3 limit)
{
    return dim.x - 1 < limit.x && dim.y - 1 < limit.y && dim.z - 1 < limit.z;
}

static Result read_attributes(const LaunchConfig *config, Launch *launch)
{
    enum { IGNORE = 0, CLUSTER = 4, CLUSTER_POLICY = 5, PROGRAMMATIC = 6, PRIORITY = 8 };

    REQUIRE(config->attributes || !config->attribute_count, INVALID_VALUE, "null attributes");
    for (unsigned i = 0; i < config->attribute_count; i++) {
        const LaunchAttribute *it = &config->attributes[i];
        if (it->id == CLUSTER)
            launch->cluster = it->value.cluster;
        else if (it->id == PROGRAMMATIC)
            launch->dependent = it->value.allowed != 0;
        else
            REQUIRE(it->id == IGNORE || it->id == CLUSTER_POLICY || it->id == PRIORITY,
                    NOT_SUPPORTED, "the simulator does not know launch attribute %d", it->id);
    }
    REQUIRE(launch->options.major >= 9 || (!launch->dependent && dim3_volume(launch->cluster) <= 1),
            NOT_SUPPORTED, "clusters and dependent launch need compute capability 9.0");
    return CUDA_SUCCESS;
}

static Result check_block(const Function *function, const Launch *launch)
{
    const Entry *entry = function->entry;
    Dim3 block = launch->block;
    REQUIRE(fits(block, (Dim3){MAX_THREADS, MAX_THREADS, MAX_BLOCK_Z}) &&
                dim3_volume(block) <= function_max_threads(function),
            INVALID_VALUE, "a block of %ux%ux%u; %s takes 1 to %u threads", XYZ(block), entry->name,
            function_max_threads(function));
    REQUIRE(!entry->required_threads.x || same(block, entry->required_threads), INVALID_VALUE,
            "a block of %ux%ux%u; %s requires %ux%ux%u", XYZ(block), entry->name,
            XYZ(entry->required_threads));
    REQUIRE(launch->dynamic_shared_bytes <= function->max_dynamic_shared_bytes, INVALID_VALUE,
            "%u bytes of dynamic shared memory; cuFuncSetAttribute has allowed %s only %u",
            launch->dynamic_shared_bytes, entry->name, function->max_dynamic_shared_bytes);
    return CUDA_SUCCESS;
}

static Result choose_cluster(const Function *function, Launch *launch)
{
    const Entry *entry = function->entry;
    Dim3 required = entry->required_cluster;
    if (same(launch->cluster, (Dim3){0})) {
        REQUIRE(required.x || !entry->explicit_cluster, INVALID_CLUSTER_SIZE,
                "%s must be launched with a cluster shape", entry->name);
        launch->cluster = required.x ? required : (Dim3){1, 1, 1};
    }
    Dim3 cluster = launch->cluster;
    REQUIRE(!required.x || same(cluster, required), INVALID_CLUSTER_SIZE,
            "a cluster of %ux%ux%u; %s requires %ux%ux%u", XYZ(cluster), entry->name,
            XYZ(required));
    uint32_t most = function->large_clusters ? MAX_CLUSTER : PORTABLE_CLUSTER;
    if (entry->max_cluster_rank && entry->max_cluster_rank < most)
        most = entry->max_cluster_rank;
    REQUIRE(fits(cluster, (Dim3){most, most, most}) && dim3_volume(cluster) <= most,
            INVALID_CLUSTER_SIZE, "a cluster of %ux%ux%u; %s is allowed 1 to %u CTAs", XYZ(cluster),
            entry->name, most);
    return CUDA_SUCCESS;
}

static Result check_grid(Dim3 grid, Dim3 cluster)
{
    REQUIRE(fits(grid, (Dim3){INT32_MAX, MAX_GRID_YZ, MAX_GRID_YZ}), INVALID_VALUE,
            "a grid of %ux%ux%u is empty or too large", XYZ(grid));
    REQUIRE(grid.x % cluster.x == 0 && grid.y % cluster.y == 0 && grid.z % cluster.z == 0,
            INVALID_CLUSTER_SIZE, "a grid of %ux%ux%u is not whole clusters of %ux%ux%u", XYZ(grid),
            XYZ(cluster));
    return CUDA_SUCCESS;
}

static Result describe_launch(const Function *function, const LaunchConfig *config, Launch *launch)
{
    REQUIRE_POINTER(config);
    TRY(object_check(function, OBJECT_FUNCTION));
    *launch = (Launch){
        .entry = function->entry,
        .grid = config->grid,
        .block = config->block,
        .dynamic_shared_bytes = config->shared_bytes,
        .options = *driver_options(),
    };
    TRY(read_attributes(config, launch));
    TRY(check_block(function, launch));
    TRY(choose_cluster(function, launch));
    return check_grid(launch->grid, launch->cluster);
}

static Result run_kernel(const Work *work)
{
    static const Result results[] = {
        [FAULT_NO_MEMORY] = CUDA_ERROR_OUT_OF_MEMORY,
        [FAULT_SYNTAX] = CUDA_ERROR_INVALID_PTX,
        [FAULT_ADDRESS] = CUDA_ERROR_ILLEGAL_ADDRESS,
        [FAULT_ALIGNMENT] = CUDA_ERROR_MISALIGNED_ADDRESS,
        [FAULT_UNINITIALIZED] = CUDA_ERROR_LAUNCH_FAILED,
        [FAULT_RACE] = CUDA_ERROR_LAUNCH_FAILED,
        [FAULT_BARRIER] = CUDA_ERROR_LAUNCH_FAILED,
        [FAULT_DEADLOCK] = CUDA_ERROR_LAUNCH_TIMEOUT,
        [FAULT_ILLEGAL] = CUDA_ERROR_ILLEGAL_INSTRUCTION,
        [FAULT_TRAP] = CUDA_ERROR_LAUNCH_FAILED,
    };
    const Function *function = work->kernel.function;
    REQUIRE(object_alive(function, OBJECT_FUNCTION) &&
                function->object.id == work->kernel.function_id,
            INVALID_HANDLE, "the graph launches a kernel whose module was unloaded");
    Launch launch = work->kernel.launch;
    launch.params = work->payload;
    launch.options = *driver_options();
    launch.overlap = stream_chain();
    memory_describe(&launch);
    Report report = {0};
    if (machine_run(&launch, &report) != FAULT_NONE)
        driver_explain("%s", report.text);
    return results[report.fault];
}

static Result pack_params(const Entry *entry, void **params, uint8_t *block)
{
    memset(block, 0, entry->param_bytes);
    for (uint32_t i = 0; i < entry->param_count; i++) {
        const Param *param = &entry->params[i];
        REQUIRE(params && params[i], INVALID_VALUE, "parameter %s is missing", param->name);
        memcpy(block + param->offset, params[i], param->bytes);
    }
    return CUDA_SUCCESS;
}

static Result launch_kernel(const LaunchConfig *config, Function *function, void **params,
                            void **extra)
{
    ENTER(NEEDS_INIT);
    _Alignas(64) uint8_t block[MAX_PARAM_BYTES];
    Work work = {
        .run = run_kernel, .is_kernel = true, .payload = block, .kernel.function = function};
    TRY(describe_launch(function, config, &work.kernel.launch));
    TRY(stream_check(config->stream));
    REQUIRE(function->object.owner->owner == &stream_context(config->stream)->object,
            INVALID_HANDLE, "%s was loaded in another context", function->entry->name);
    REQUIRE(!extra, NOT_SUPPORTED, "the simulator takes no parameters through `extra`");
    TRY(pack_params(function->entry, params, block));
    work.payload_bytes = function->entry->param_bytes;
    work.kernel.function_id = function->object.id;
    return stream_submit(config->stream, &work);
}

EXPORT Result cuLaunchKernelEx(const LaunchConfig *config, Function *function, void **params,
                               void **extra)
{
    return launch_kernel(config, function, params, extra);
}

EXPORT Result cuLaunchKernel(Function *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                             unsigned block_x, unsigned block_y, unsigned block_z,
                             unsigned shared_bytes, Stream *stream, void **params, void **extra)
{
    LaunchConfig config = {
        .grid = {grid_x, grid_y, grid_z},
        .block = {block_x, block_y, block_z},
        .shared_bytes = shared_bytes,
        .stream = stream,
    };
    return launch_kernel(&config, function, params, extra);
}

EXPORT Result cuOccupancyMaxActiveClusters(int *count, Function *function,
                                           const LaunchConfig *config)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE_POINTER(count);
    Launch launch;
    TRY(describe_launch(function, config, &launch));
    *count = (int)machine_resident_clusters(&launch);
    return CUDA_SUCCESS;
}

EXPORT Result cuOccupancyMaxActiveBlocksPerMultiprocessor(int *count, Function *function,
                                                          int threads, size_t shared_bytes)
{
    ENTER(NEEDS_CONTEXT);
    REQUIRE(count && threads > 0, INVALID_VALUE, "a null count or an empty block");
    TRY(object_check(function, OBJECT_FUNCTION));
    Launch launch = {
        .entry = function->entry,
        .block = {(uint32_t)threads, 1, 1},
        .cluster = {1, 1, 1},
        .dynamic_shared_bytes = (uint32_t)shared_bytes,
        .options = *driver_options(),
    };
    launch.options.sm_count = 1;
    bool allowed = shared_bytes <= function->max_dynamic_shared_bytes &&
                   launch.block.x <= function_max_threads(function);
    *count = allowed ? (int)machine_resident_clusters(&launch) : 0;
    return CUDA_SUCCESS;
}
