/*
 * What the simulated driver asks of the simulated machine: read a module, run a launch.
 * The machine keeps no state between calls, so host threads may launch side by side.
 */
#pragma once

#include "src/sim/sim.h"

typedef enum {
    FAULT_NONE,
    FAULT_NO_MEMORY,     /* the host ran out */
    FAULT_SYNTAX,        /* malformed PTX, or PTX that the simulator does not know */
    FAULT_ADDRESS,       /* out of bounds, or in a CTA that is not running */
    FAULT_ALIGNMENT,     /* a misaligned address */
    FAULT_UNINITIALIZED, /* a read of what nothing wrote */
    FAULT_RACE,          /* conflicting accesses that nothing orders */
    FAULT_BARRIER,       /* a wrong count or phase */
    FAULT_DEADLOCK,      /* no thread can ever go on */
    FAULT_ILLEGAL,       /* an instruction used against its rules */
    FAULT_TRAP,          /* the kernel ran `trap` */
} Fault;

/* The first fault found. The text starts "line N: " where a PTX line applies. */
typedef struct {
    Fault fault;
    int line;
    char text[4096];
} Report;

typedef struct {
    uint32_t x, y, z;
} Dim3;

static inline uint64_t dim3_volume(Dim3 size)
{
    return (uint64_t)size.x * size.y * size.z;
}

enum {
    MAX_THREADS = 1024,        /* in a CTA */
    MAX_CLUSTER = 16,          /* CTAs */
    MAX_SHARED_BYTES = 232448, /* static and dynamic, in a CTA */
    MAX_PARAM_BYTES = 32764,
};

/* Modules. They never change once read, so launches may share them. */

typedef struct Module Module;

typedef struct {
    int version; /* .version 8.6 is 86 */
    int sm;      /* .target sm_100a is 100 */
    char suffix; /* 'a', 'f' or 0 */
} ModuleTarget;

typedef struct {
    const char *name;
    uint32_t offset, bytes; /* in the launch's parameter block */
} Param;

typedef struct {
    const char *name;
    const Param *params;
    uint32_t param_count, param_bytes;
    uint32_t static_shared_bytes;
    Dim3 max_threads, required_threads, required_cluster;      /* all zero if not stated */
    uint32_t max_registers, min_ctas_per_sm, max_cluster_rank; /* zero if not stated */
    bool explicit_cluster;
    const struct Program *program; /* the machine's own */
} Entry;

/* The most threads that the entry's directives allow, or 0 if they do not say. */
static inline uint32_t entry_thread_limit(const Entry *entry)
{
    return (uint32_t)dim3_volume(entry->required_threads.x ? entry->required_threads
                                                           : entry->max_threads);
}

/* Returns NULL, with the report filled, if the text is not PTX that the machine can run. */
Module *module_parse(const char *text, size_t bytes, Report *report);
void module_free(Module *module);
ModuleTarget module_target(const Module *module);
const Entry *module_entry(const Module *module, const char *name); /* NULL if there is none */
const Entry *module_entry_at(const Module *module, size_t index);  /* NULL past the last */

/* Global memory. A device address is the host address. */

typedef struct {
    uint8_t *base;
    size_t bytes;
    uint8_t *written; /* one flag a byte, nonzero once written; NULL if all count as written */
} Allocation;

typedef struct {
    const uint8_t *base;
    size_t bytes;
} Span;

/* Tensor maps: what lies in the 128 opaque bytes of a CUtensorMap. */

#define TENSOR_MAP_MAGIC 0x70616d726f736e74ULL

/* The values of CUtensorMapDataType. */
typedef enum {
    MAP_U8,
    MAP_U16,
    MAP_U32,
    MAP_S32,
    MAP_U64,
    MAP_S64,
    MAP_F16,
    MAP_F32,
    MAP_F64,
    MAP_BF16,
    MAP_F32_FTZ,
    MAP_TF32,
    MAP_TF32_FTZ,
    MAP_16U4_ALIGN8B,
    MAP_16U4_ALIGN16B,
    MAP_16U6_ALIGN16B,
} MapType;

/* The fields are cuTensorMapEncodeTiled's arguments, which the encoder has checked. */
typedef struct {
    uint64_t magic;
    uint64_t unused; /* zero: callers clear bit 85 to work around a driver's bug */
    uint64_t address;
    uint64_t size[5];   /* elements */
    uint64_t stride[4]; /* bytes from one index to the next, in dimensions 1 to 4 */
    uint16_t box[5];
    uint8_t element_stride[5];
    uint8_t rank;
    uint8_t type;     /* a MapType */
    uint8_t swizzle;  /* a CUtensorMapSwizzle: none, 32B, 64B or 128B */
    uint8_t fill_nan; /* out-of-bounds elements load as NaN, not zero */
    uint8_t padding[13];
} TensorMap;

_Static_assert(sizeof(TensorMap) == 128, "a tensor map is 128 bytes");

/*
 * What the launches that may still run in a stream have written. Each launch brings it up to date.
 * While it is not `known`, as when zeroed, they may have written anything but the constants.
 */
typedef struct {
    bool known;
    Span *written;
    size_t count;
} Overlap;

void machine_forget_overlap(Overlap *overlap);

/* Launches. The driver has already refused the shapes and sizes that a real one refuses. */

typedef struct {
    const Entry *entry;
    Dim3 grid, block; /* the grid counts CTAs */
    Dim3 cluster;     /* 1, 1, 1 without clusters */
    uint32_t dynamic_shared_bytes;
    const void *params; /* entry->param_bytes of them */
    bool dependent;     /* programmatic stream serialization: the previous kernel still runs */
    SimOptions options; /* with the defaults filled in */

    const Allocation *allocations; /* in rising order of address, and disjoint */
    size_t allocation_count;
    const Span *constants; /* what a dependent launch may read early; in any order */
    size_t constant_count;
    Overlap *overlap; /* may be NULL */
} Launch;

/* How many of the launch's clusters are resident at once. It reads neither grid nor memory. */
uint32_t machine_resident_clusters(const Launch *launch);

/* Runs the whole grid on the calling thread, and returns report->fault. */
Fault machine_run(const Launch *launch, Report *report);
