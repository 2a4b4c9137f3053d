#include "src/bench/activation.h"

#include "src/config/field.h"

enum { CHUNK = 8 }; /* 16-bit elements in one load */

static const char prologue[] =
    ".version 7.8\n"
    ".target sm_80\n"
    ".address_size 64\n"
    ".visible .entry small(.param .u64 sums, .param .u64 residual, .param .u64 out,\n"
    "                      .param .u32 chunks, .param .u32 row_chunks)\n"
    "{\n"
    ".reg .pred %past;\n"
    ".reg .u32 %chunk, %block, %width, %thread, %chunks, %gate_chunk, %step;\n"
    ".reg .u64 %at;\n"
    ".reg .b32 %word<4>;\n"
    ".reg .b16 %low, %high;\n"
    ".reg .f32 %x<16>, %r<8>, %y<8>, %t, %half;\n"
    "mov.u32 %block, %ctaid.x;\n"
    "mov.u32 %width, %ntid.x;\n"
    "mov.u32 %thread, %tid.x;\n"
    "mad.lo.u32 %chunk, %block, %width, %thread;\n"
    "ld.param.u32 %chunks, [chunks];\n"
    "setp.ge.u32 %past, %chunk, %chunks;\n"
    "@%past ret;\n";

/* Reads the chunk at `index` of a tensor into eight f32 registers. */
static void load(Text *out, const char *type, const char *tensor, const char *index,
                 const char *registers, int first)
{
    text_printf(out, "ld.param.u64 %%at, [%s];\nmad.wide.u32 %%at, %%%s, 16, %%at;\n", tensor,
                index);
    text_add(out, "ld.global.nc.v4.b32 {%word0, %word1, %word2, %word3}, [%at];\n");
    for (int i = 0; i < CHUNK; i += 2) {
        text_printf(out, "mov.b32 {%%low, %%high}, %%word%d;\n", i / 2);
        text_printf(out, "cvt.f32.%s %%%s%d, %%low;\n", type, registers, first + i);
        text_printf(out, "cvt.f32.%s %%%s%d, %%high;\n", type, registers, first + i + 1);
    }
}

/* The two chunks that hold this thread's gates and ups are half a row apart, or adjacent. */
static void load_gates_and_ups(Text *out, const char *type, GateUpLayout layout)
{
    text_add(out, layout == LAYOUT_HALVES ? "ld.param.u32 %step, [row_chunks];\n"
                                          : "mov.u32 %step, 1;\n");
    text_add(out, "div.u32 %gate_chunk, %chunk, %step;\n"
                  "mad.lo.u32 %gate_chunk, %gate_chunk, %step, %chunk;\n");
    load(out, type, "sums", "gate_chunk", "x", 0);
    text_add(out, "add.u32 %gate_chunk, %gate_chunk, %step;\n");
    load(out, type, "sums", "gate_chunk", "x", CHUNK);
}

/* SiLU, and GELU in the form that cuBLASLt uses too, are x/2 · (1 + tanh(a·x + b·x³)). */
static void activate(Text *out, Epilogue epilogue, int y, int x)
{
    if (epilogue == EPILOGUE_RELU) {
        text_printf(out, "max.f32 %%y%d, %%x%d, 0.0;\n", y, x);
        return;
    }
    text_printf(out, "mul.f32 %%half, %%x%d, 0.5;\n", x);
    if (epilogue == EPILOGUE_SILU || epilogue == EPILOGUE_SWIGLU) {
        text_add(out, "tanh.approx.f32 %t, %half;\n");
    } else {
        text_printf(out, "mul.f32 %%t, %%x%d, %%x%d;\n", x, x);
        text_add(out, "fma.rn.f32 %t, %t, 0.0356774, 0.7978846;\n");
        text_printf(out, "mul.f32 %%t, %%t, %%x%d;\ntanh.approx.f32 %%t, %%t;\n", x);
    }
    text_printf(out, "fma.rn.f32 %%y%d, %%half, %%t, %%half;\n", y);
}

static void store(Text *out, const char *type)
{
    for (int i = 0; i < CHUNK; i += 2)
        text_printf(out, "cvt.rn.%sx2.f32 %%word%d, %%y%d, %%y%d;\n", type, i / 2, i + 1, i);
    text_add(out, "ld.param.u64 %at, [out];\n"
                  "mad.wide.u32 %at, %chunk, 16, %at;\n"
                  "st.global.v4.b32 [%at], {%word0, %word1, %word2, %word3};\n"
                  "ret;\n"
                  "}\n");
}

static Status write_ptx(const Config *config, Text *out, Error *err)
{
    bool gated = epilogue_is_gated(config->epilogue);
    bool pairs = gated && config->gate_up_layout == LAYOUT_PAIRS;
    if (config->epilogue == EPILOGUE_SWIGLU_CLAMPED || type_bits(config->c_type) != 16 ||
        config->n % (gated ? 2 * CHUNK : CHUNK) != 0)
        return fail(err, SM100EMIT_EMISSING, "no activation kernel is written for this output");

    const char *type = type_name(config->c_type);
    text_add(out, prologue);
    if (gated)
        load_gates_and_ups(out, type, config->gate_up_layout);
    else
        load(out, type, "sums", "chunk", "x", 0);
    if (config->use_residual)
        load(out, type, "residual", "chunk", "r", 0);
    for (int i = 0; i < CHUNK; i++) {
        activate(out, config->epilogue, i, pairs ? 2 * i : i);
        if (gated)
            text_printf(out, "mul.f32 %%y%d, %%y%d, %%x%d;\n", i, i, pairs ? 2 * i + 1 : CHUNK + i);
        if (config->use_residual)
            text_printf(out, "add.f32 %%y%d, %%y%d, %%r%d;\n", i, i, i);
    }
    store(out, type);
    return out->failed ? fail(err, SM100EMIT_ENOMEM, "out of memory") : SM100EMIT_OK;
}

Status activation_prepare(const Gpu *gpu, Activation *activation, const Config *config, Error *err)
{
    Text ptx = {0};
    Status status = write_ptx(config, &ptx, err);
    if (!status && (!activation->ptx.data || strcmp(activation->ptx.data, ptx.data) != 0))
        status = small_kernel_load(gpu, &activation->kernel, ptx.data, err);
    text_free(&activation->ptx);
    activation->ptx = ptx;
    activation->gated = epilogue_is_gated(config->epilogue);
    if (status) /* so that the next call loads its kernel */
        text_free(&activation->ptx);
    return status;
}

Status activation_launch(const Gpu *gpu, const Activation *activation, CUdeviceptr sums,
                         const Problem *problem, Error *err)
{
    uint32_t row_chunks = (uint32_t)(problem->n / (activation->gated ? 2 * CHUNK : CHUNK));
    uint32_t chunks = (uint32_t)(problem->batch * problem->m) * row_chunks;
    const void *residual = problem->residual.data, *out = problem->c.data;
    void *params[] = {&sums, (void *)&residual, (void *)&out, &chunks, &row_chunks};
    return small_kernel_launch(gpu, &activation->kernel, chunks, params, err);
}
