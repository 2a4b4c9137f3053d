/* What each target can do, and what the planner knows of the card. */
#pragma once

#include "src/config/types.h"

/* What kernels may use on a target. */
enum {
    HAS_TMA = 1 << 0,
    HAS_PDL = 1 << 1, /* programmatic dependent launch */
    HAS_CLC = 1 << 2, /* cluster launch control */
    HAS_FP8 = 1 << 3, /* to convert, and to multiply */
    HAS_FP4 = 1 << 4,
    HAS_BF16_ATOMICS = 1 << 5,
    RUNS_ON_LATER_CARDS = 1 << 6,
    RUNS_ON_SAME_MAJOR = 1 << 7,
};

enum { MAX_CLUSTER_SIZE = 8 }; /* that is portable */

typedef struct {
    int sm_count;
    int resident[MAX_CLUSTER_SIZE + 1]; /* clusters of each size that fit, at one CTA an SM */
} Device;

typedef struct {
    Family family;
    unsigned features;
    int largest_cluster;
    int capability;   /* 10 × major + minor */
    int ptx_version;  /* the lowest that works, 10 × major + minor */
    int shared_bytes; /* the most that one CTA can have */
    Device device;    /* the usual card, assumed when no GPU is asked */
} TargetInfo;

const TargetInfo *target_info(Target target);

/* For messages: the oldest target of one of these families that has these features. */
const char *target_with(unsigned families, unsigned features);

/* Whether a card of this capability runs the target's PTX. */
bool target_runs_on(Target target, int capability);

/* The best target for a card, or TARGET_NATIVE if none runs on it. */
Target target_for(int capability);

/* The first CUDA release that reads a PTX version. Both are 10 × major + minor. */
int cuda_version_for(int ptx_version);

/* Of st.async, by which slices of K meet in a cluster. No other choice depends on the version. */
enum { CLUSTER_SPLIT_PTX = 81 };
enum { SM89_FP8_CONVERSION_PTX = 81 };
