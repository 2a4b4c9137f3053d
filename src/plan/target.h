/* What each target can do, and what the planner knows of the card. */
#ifndef PLAN_TARGET_H
#define PLAN_TARGET_H

#include "src/config/config.h"

/* Which main loop a target runs: mma.sync, wgmma or tcgen05. */
typedef enum { FAMILY_SM80, FAMILY_SM90, FAMILY_SM100 } Family;

enum { MAX_CLUSTER_SIZE = 8 };

typedef struct {
    int sm_count;
    int resident[MAX_CLUSTER_SIZE + 1]; /* clusters of each size that fit, at one CTA an SM */
} Device;

typedef struct {
    Family family;
    int capability;   /* 10 × major + minor */
    int ptx_version;  /* the lowest that works, 10 × major + minor */
    int shared_bytes; /* the most that one CTA can have */
    Device device;    /* the usual card, assumed when no GPU is asked */
} TargetInfo;

const TargetInfo *target_info(Target target);

/* Whether a card of this capability runs the target's PTX. */
bool target_runs_on(Target target, int capability);

/* The best target for a card, or TARGET_NATIVE if none runs on it. */
Target target_for(int capability);

/* The first CUDA release that reads a PTX version. Both are 10 × major + minor. */
int cuda_version_for(int ptx_version);

/* Of st.async, by which slices of K meet in a cluster. No other choice depends on the version. */
enum { CLUSTER_SPLIT_PTX = 81 };

#endif
