#include "src/plan/builder/buffers.h"

#include <stdio.h>

Buffer callers_buffer(Planning *p, Tensor tensor)
{
    const TensorSpec *spec = &p->contract->tensors[tensor];
    Buffer buffer = {.format = {spec->type, spec->alignment}};
    for (Part part = 0; spec->used && part < PART_COUNT; part++)
        buffer.parts[part] = formula_arg(p->contract, TENSOR_ARG(tensor, part));
    return buffer;
}

/* Rows begin on cache lines. A GEMM reads fp32 scales a column at a time, so they lie so. */
Buffer scratch_buffer(Planning *p, TensorSpec shape)
{
    enum { LINE_BITS = 128 * 8 };
    bool by_column = shape.strided && shape.type == TYPE_F32;
    int per_line = LINE_BITS / type_bits(shape.type);
    Formula lines = f_cdiv_int(p, by_column ? shape.rows : shape.columns, per_line);
    Formula all_lines = f_mul(p, lines, by_column ? shape.columns : shape.rows);

    Buffer buffer = {.format = {shape.type, FULL_ALIGNMENT}};
    buffer.parts[PART_DATA] = contract_reserve(p->contract, f_mul_int(p, all_lines, LINE_BITS / 8));
    buffer.parts[by_column ? PART_ROW_STRIDE : PART_COLUMN_STRIDE] = ONE;
    buffer.parts[by_column ? PART_COLUMN_STRIDE : PART_ROW_STRIDE] = f_mul_int(p, lines, per_line);
    return buffer;
}

Buffer scratch_matrix(Planning *p, DataType type, Formula rows, Formula columns)
{
    return scratch_buffer(p, (TensorSpec){.type = type, .rows = rows, .columns = columns});
}

Buffer scratch_vector(Planning *p, DataType type, Formula length)
{
    return scratch_matrix(p, type, ONE, length);
}

void bind_tensor(Planning *p, Tensor tensor, Buffer buffer)
{
    for (Part part = 0; part < PART_COUNT; part++)
        p->bindings[TENSOR_ARG(tensor, part)] = buffer.parts[part];
}

int threads_for(int count, int each, int most)
{
    return MIN(ROUND_UP(CEIL_DIV(MAX(count, 1), each), WARP), most);
}

static PdlLevel worker_pdl(const Planning *p)
{
    if (!target_has(p, HAS_PDL))
        return PDL_OFF;
    return p->config->pdl_level == AUTO ? PDL_AT_BEGINNING : p->config->pdl_level;
}

/* A few threads of each SM stay free, for the next kernel to start its loads with. */
Launch *add_worker(Planning *p, const KernelSpec *choices, int threads, Formula items)
{
    enum { THREADS_PER_SM = 1536, MOST_CTAS = 24 };
    KernelSpec *spec;
    Launch *launch = add_kernel(p, choices->kind, &spec);
    *spec = *choices;
    spec->pdl = worker_pdl(p);
    snprintf(launch->entry, sizeof launch->entry, "sm%d_%s", p->target->capability, p->role);
    launch->threads = threads;
    launch->shared_bytes = threads / WARP * WARP_SLOT_BYTES;
    launch->clusters = items;
    launch->ctas_per_sm = MIN(THREADS_PER_SM / threads, MOST_CTAS);
    launch->dependent = spec->pdl != PDL_OFF;
    return launch;
}
