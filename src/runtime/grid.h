/* The shape of a launch, in the driver's terms. */
#pragma once

#include "src/config/types.h"
#include "src/runtime/driver.h"

typedef struct {
    int threads, shared_bytes;
    Shape cluster;
    bool dependent;
} Grid;

/* `config` points into `attributes`, so it is filled in place and never copied. */
typedef struct {
    CUlaunchConfig config;
    CUlaunchAttribute attributes[2];
} GridConfig;

static inline int grid_cluster_size(const Grid *grid)
{
    return grid->cluster.m * grid->cluster.n * grid->cluster.k;
}

void grid_configure(const Grid *grid, int clusters, CUstream stream, GridConfig *out);

/* How many of the function's clusters fit at once on `sm_count` SMs of the current context. */
Status grid_resident_clusters(const Driver *driver, CUfunction function, const Grid *grid,
                              int sm_count, int *clusters, Error *err);
