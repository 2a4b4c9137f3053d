/* Runs a few lines of PTX on the simulated machine, inside a kernel that is the same for all. */
#pragma once

#include "src/sim/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/*
 * The body starts with %data (global memory), %smem (shared memory), %map0 and %map1 (generic
 * addresses of the tensor maps), %t (%tid.x), %warp, %lane, %rank and %cta (%ctaid.x). %leader is
 * true in thread 0. It may use %p, %c, %h, %r, %f, %d and %q registers of 1 to 128 bits.
 */
static const char harness_prologue[] =
    ".version 8.8\n.target %s\n.address_size 64\n"
    ".extern .shared .align 1024 .b8 dynamic[];\n"
    ".entry test(.param .align 64 .b8 maps[256], .param .u64 data) .reqntid %u .maxnreg 128 {\n"
    ".reg .pred %%p<8>, %%leader; .reg .b8 %%c<4>; .reg .b16 %%h<8>; .reg .b32 %%r<16>;\n"
    ".reg .f32 %%f<128>; .reg .b64 %%d<8>, %%data, %%map0, %%map1; .reg .b128 %%q<2>;\n"
    ".reg .b32 %%smem, %%t, %%warp, %%lane, %%rank, %%cta;\n"
    "ld.param.u64 %%data, [data]; mov.u32 %%smem, dynamic;\n"
    "mov.u64 %%map0, maps; cvta.param.u64 %%map0, %%map0; add.u64 %%map1, %%map0, 128;\n"
    "mov.u32 %%t, %%tid.x; shr.u32 %%warp, %%t, 5; mov.u32 %%lane, %%laneid;\n"
    "mov.u32 %%rank, %%cluster_ctarank; mov.u32 %%cta, %%ctaid.x; setp.eq.u32 %%leader, %%t, 0;\n"
    "%s\n}\n";

enum { HARNESS_SHARED_BYTES = 1 << 16 };

typedef struct {
    const char *target; /* sm_90a if NULL */
    uint32_t threads, cluster, grid;
    bool dependent, lenient;
    uint64_t seed;
    Allocation data;
    Span constant;
    Overlap *overlap;
    TensorMap maps[2];
} Setup;

/* The caller frees it. */
static inline char *harness_text(const Setup *setup, const char *body)
{
    char *text = NULL;
    if (asprintf(&text, harness_prologue, setup->target ? setup->target : "sm_90a", setup->threads,
                 body) < 0)
        abort();
    return text;
}

static inline Fault harness_run(const Setup *setup, const char *body, Report *report)
{
    char *text = harness_text(setup, body);
    Module *module = module_parse(text, strlen(text), report);
    free(text);
    if (!module)
        return report->fault;
    struct {
        TensorMap maps[2];
        const uint8_t *data;
    } params = {{setup->maps[0], setup->maps[1]}, setup->data.base};
    Launch launch = {
        .entry = module_entry(module, "test"),
        .grid = {setup->grid, 1, 1},
        .block = {setup->threads, 1, 1},
        .cluster = {setup->cluster, 1, 1},
        .dynamic_shared_bytes = HARNESS_SHARED_BYTES,
        .params = &params,
        .dependent = setup->dependent,
        .options = {.sm_count = 4, .seed = setup->seed, .lenient = setup->lenient},
        .allocations = &setup->data,
        .allocation_count = 1,
        .constants = &setup->constant,
        .constant_count = 1,
        .overlap = setup->overlap,
    };
    machine_run(&launch, report);
    module_free(module);
    return report->fault;
}

/* A dense matrix. `swizzle` is a CUtensorMapSwizzle. */
static inline TensorMap harness_map(const void *base, MapType type, uint32_t columns, uint32_t rows,
                                    uint32_t row_bytes, uint16_t box_columns, uint16_t box_rows,
                                    uint8_t swizzle)
{
    return (TensorMap){.magic = TENSOR_MAP_MAGIC,
                       .address = (uintptr_t)base,
                       .size = {columns, rows},
                       .stride = {row_bytes},
                       .box = {box_columns, box_rows},
                       .element_stride = {1, 1},
                       .rank = 2,
                       .type = (uint8_t)type,
                       .swizzle = swizzle};
}
