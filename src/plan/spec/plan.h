/* A plan: every choice made and checked. One that exists can be emitted, assembled and launched. */
#pragma once

#include "src/config/table.h"
#include "src/plan/spec/bf12.h"
#include "src/plan/spec/gemm.h"

typedef struct {
    const Device *device; /* or NULL for the target's usual card */
    const Table *table;   /* or NULL */
    bool no_workspace;    /* automatic choices must not ask for any */
    bool hurried;         /* nor be slow to compile */
} PlanOptions;

typedef enum {
    KERNEL_GEMM,
    KERNEL_SPLIT_REDUCE,
    KERNEL_REPACK,
    KERNEL_BF12,
    KERNEL_ROW_PASS,
    KERNEL_SORT,
    KERNEL_COMBINE
} KernelKind;

/* The kernel behind one launch. */
typedef struct {
    KernelKind kind;
    PdlLevel pdl; /* of a kernel that is not a Gemm */
    union {
        Gemm gemm;
        Repack repack;
        Bf12Step bf12;
        RowPass row_pass;
        Sort sort;
        Combine combine;
    };
} KernelSpec;

/* Plain data: it owns no memory. */
struct sm100emit_plan {
    Config config;                    /* resolved: written out, it gives the same PTX */
    const char *reasons[FIELD_COUNT]; /* for the automatic choices */
    char origin[192];                 /* what chose the tile */
    int ptx_version;                  /* 10 × major + minor */
    uint64_t hash;                    /* equal hashes mean equal PTX and an equal contract */
    Contract contract;
    KernelSpec kernels[MAX_LAUNCHES];
};
typedef struct sm100emit_plan Plan;

/* Automatic choices treat M as this, which is at most 3% more: so many M share one plan. */
static inline int steering_m(int m)
{
    enum { EXACT = 64, FINEST = 16, IN_AN_OCTAVE = 32 };
    return m <= EXACT ? m : ROUND_UP(m, MAX(power_of_two_above(m) / 2 / IN_AN_OCTAVE, FINEST));
}
