/* sm100emit: GEMM kernels as PTX, straight from a config. */
#ifndef SM100EMIT_H
#define SM100EMIT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SM100EMIT_API __attribute__((visibility("default")))

typedef enum {
    SM100EMIT_OK,
    SM100EMIT_ENOMEM,    /* the host ran out of memory */
    SM100EMIT_ECONFIG,   /* a config or tuning table is malformed, or asks for the impossible */
    SM100EMIT_EARGUMENT, /* a size, pointer or stride does not fit the kernel */
    SM100EMIT_EMISSING,  /* this machine lacks a driver, or a GPU that runs the target */
    SM100EMIT_EDRIVER,   /* the driver refused a call */
    SM100EMIT_EINTERNAL, /* a fault in this library */
} sm100emit_status;

/* The caller owns it. Every `err` argument may be NULL. */
typedef struct {
    sm100emit_status status;
    int line; /* in the config text, from 1; 0 if none applies */
    char message[512];
} sm100emit_error;

typedef struct sm100emit_config sm100emit_config;
typedef struct sm100emit_table sm100emit_table;
typedef struct sm100emit_plan sm100emit_plan;

#ifdef __cplusplus
}
#endif

#endif
