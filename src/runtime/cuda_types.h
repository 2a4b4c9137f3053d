/* The part of cuda.h that the driver table needs, so that building takes no CUDA toolkit. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "src/runtime/cuda_constants.h"

#define CUDA_ENUMERATOR(name, value) name = (value),
enum { CUDA_CONSTANTS(CUDA_ENUMERATOR) };

typedef unsigned CUresult, CUdevice_attribute, CUpointer_attribute, CUfunction_attribute;
typedef unsigned CUjit_option, CUlibraryOption, CUdevResourceType;
typedef unsigned CUstreamCaptureMode, CUstreamCaptureStatus;
typedef unsigned CUtensorMapDataType, CUtensorMapInterleave, CUtensorMapSwizzle;
typedef unsigned CUtensorMapL2promotion, CUtensorMapFloatOOBfill;

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUlib_st *CUlibrary;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;

typedef struct {
    _Alignas(128) uint64_t opaque[16];
} CUtensorMap;

typedef struct {
    unsigned id;
    union {
        _Alignas(8) char pad[64];
        struct {
            unsigned x, y, z;
        } clusterDim;
        int programmaticStreamSerializationAllowed;
    } value;
} CUlaunchAttribute;

typedef struct {
    unsigned gridDimX, gridDimY, gridDimZ;
    unsigned blockDimX, blockDimY, blockDimZ;
    unsigned sharedMemBytes;
    CUstream hStream;
    CUlaunchAttribute *attrs;
    unsigned numAttrs;
} CUlaunchConfig;

typedef struct {
    CUdevResourceType type;
    unsigned char internal[92];
    struct {
        unsigned smCount;
    } sm;
    unsigned char rest[44];
} CUdevResource;
