#include "src/runtime/grid.h"
#include "src/base/math.h"

void grid_configure(const Grid *grid, int clusters, CUstream stream, GridConfig *out)
{
    CUlaunchAttribute *next = out->attributes;
    if (grid_cluster_size(grid) > 1)
        *next++ = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
            .value.clusterDim = {grid->cluster.m, grid->cluster.n, grid->cluster.k},
        };
    if (grid->dependent)
        *next++ = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            .value.programmaticStreamSerializationAllowed = 1,
        };
    out->config = (CUlaunchConfig){
        .gridDimX = clusters * grid->cluster.m,
        .gridDimY = grid->cluster.n,
        .gridDimZ = grid->cluster.k,
        .blockDimX = grid->threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = grid->shared_bytes,
        .hStream = stream,
        .attrs = out->attributes,
        .numAttrs = (unsigned)(next - out->attributes),
    };
}

Status grid_resident_clusters(const Driver *driver, CUfunction function, const Grid *grid,
                              int sm_count, int *clusters, Error *err)
{
    int size = grid_cluster_size(grid), per_sm = 0;
    TRY(CU(driver, cuOccupancyMaxActiveBlocksPerMultiprocessor,
           (&per_sm, function, grid->threads, grid->shared_bytes), err));
    *clusters = per_sm * sm_count / size;
    if (size == 1 || *clusters == 0)
        return SM100EMIT_OK;

    /* A cluster cannot straddle two groups of SMs, so fewer may fit. */
    GridConfig query;
    int fit = 0;
    grid_configure(&(Grid){grid->threads, grid->shared_bytes, grid->cluster, false}, *clusters,
                   NULL, &query);
    CUresult result = driver->cuOccupancyMaxActiveClusters(&fit, function, &query.config);
    if (result != CUDA_ERROR_INVALID_CLUSTER_SIZE)
        TRY(driver_check(driver, "cuOccupancyMaxActiveClusters", result, err));
    *clusters = MIN(*clusters, fit);
    return SM100EMIT_OK;
}
