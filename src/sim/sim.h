/*
 * The simulator is a stand-in for libcuda.so.1: it exports the driver's functions under the
 * driver's symbol names, and these few more. Device addresses are host addresses.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The machine to pretend to be. Zero means the default. */
typedef struct {
    int major, minor;   /* compute capability; 10.0 */
    int sm_count;       /* 8, so that small problems take several waves */
    int device_count;   /* 1 */
    int driver_version; /* as cuDriverGetVersion gives it; 13000 */
    uint64_t seed;      /* orders warps and asynchronous work */
    bool lenient;       /* excuses the habits of other producers that doc/simulator.md lists */
} SimOptions;

/* Applies to later calls. Allocations, contexts and modules stay. */
void sm100sim_configure(const SimOptions *options);

/* What the calling thread's last failed call found: the PTX line, the threads and the cause. */
const char *sm100sim_report(void);

/* Lets kernels use host memory that cuMemAlloc did not hand out. It counts as initialized. */
void sm100sim_attach(void *base, size_t bytes);
void sm100sim_detach(void *base);

/* Promises that no kernel in flight writes this range: a dependent launch may read it early. */
void sm100sim_declare_constant(const void *base, size_t bytes);

/* Makes the nth driver call from now fail (1 is the next; 0 cancels). Returns the calls so far. */
uint64_t sm100sim_fail_call(uint64_t nth);

/* Allocations, modules, streams, events, graphs and retained contexts that are still alive. */
size_t sm100sim_live_objects(void);
