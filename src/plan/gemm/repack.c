#include "src/plan/gemm/repack.h"
#include "src/plan/builder/buffers.h"
#include "src/plan/gemm/problem.h"

static int *choice_for(Config *c, Tensor operand)
{
    return operand == TENSOR_A ? &c->repack_a : &c->repack_b;
}

/* Why the operand cannot be repacked, or NULL. */
static const char *obstacle(const Planning *p, Tensor operand)
{
    if (p->role || p->config->kind != KIND_GEMM)
        return "only a gemm repacks its operands";
    if (callers_alignment(p->config, operand) == FULL_ALIGNMENT)
        return "this operand is aligned already";
    if (operand == TENSOR_B && p->config->b_part2_rows != AUTO)
        return "weights in parts are read where they lie";
    if (operand == TENSOR_B && p->b.type == TYPE_BF12)
        return "bf12 is read where it lies";
    if (p->config->pdl_level == PDL_NO_WAIT_AT_END)
        return "the GEMM would not wait for the copy";
    return NULL;
}

/* It must be read often enough to pay for the copy, and be large enough to pay for the launch. */
static bool pays(const Planning *p, Tensor operand)
{
    enum { TILE_SIDE = 128, FEWEST_BYTES_READ = 12 << 20, MOST_WORKSPACE = 1 << 30 };
    const Config *c = p->config;
    int alignment = callers_alignment(c, operand), depth = size_or_large(c->k);
    int m = power_of_two_above(size_or_large(c->m)), n = size_or_large(c->n); /* few kernels */
    int rows = operand == TENSOR_A ? m : n,
        reads = CEIL_DIV(operand == TENSOR_A ? n : m, TILE_SIDE);
    double bytes = (double)rows * depth * MAX(c->batch_size, 1) * type_bits(c->a_type) / 8;
    bool has_long_lines = MIN(rows, depth) >= TILE_SIDE;
    if (bytes > MOST_WORKSPACE || (!target_has(p, HAS_TMA) && alignment >= 8))
        return false;
    return has_long_lines && reads >= MAX(alignment, 4) && bytes * reads >= FEWEST_BYTES_READ;
}

void propose_repacks(const Planning *p)
{
    for (Tensor t = TENSOR_A; t <= TENSOR_B && !p->options.no_workspace; t++)
        if (*choice_for(p->config, t) == AUTO && !obstacle(p, t) && pays(p, t))
            *choice_for(p->config, t) = true;
}

Status resolve_repacks(Planning *p)
{
    for (Tensor t = TENSOR_A; t <= TENSOR_B; t++) {
        Field field = t == TENSOR_A ? FIELD_REPACK_A : FIELD_REPACK_B;
        if (obstacle(p, t))
            TRY(not_applicable(p, field, false, obstacle(p, t)));
        else
            settle(p, field, false, "the GEMM reads it where it lies");
    }
    return SM100EMIT_OK;
}

/* A matrix as it lies in memory, and its place in the workspace. */
typedef struct {
    Formula lines, length, batches;
    Buffer packed;
} PackedMatrix;

static PackedMatrix place_matrix(Planning *p, Tensor t, const Operand *o)
{
    Formula rows = argument(p, t == TENSOR_A ? ARG_M : ARG_N), depth = argument(p, ARG_K);
    Formula batches = argument(p, ARG_BATCH);
    PackedMatrix m = {.lines = o->k_major ? rows : depth, .length = o->k_major ? depth : rows};
    m.packed = scratch_matrix(p, o->format.type, f_mul(p, batches, m.lines), m.length);

    /* The workspace depends on sizes alone, but a matrix that all batches share is copied once. */
    Formula step = f_min_int(p, tensor_arg(p, t, PART_BATCH_STRIDE), 1);
    m.batches = f_min(p, batches, f_max_int(p, f_mul(p, batches, step), 1));
    Formula elements = f_mul(p, m.lines, m.packed.parts[PART_ROW_STRIDE]);
    m.packed.parts[PART_BATCH_STRIDE] = f_mul(p, elements, step);
    return m;
}

static void pass_matrix(Planning *p, Launch *launch, Tensor t, const PackedMatrix *m,
                        Formula segments)
{
    bool is_a = t == TENSOR_A;
    pass_tensor(p, launch, t, BY_ROW | BY_BATCH);
    pass_param(p, launch, is_a ? "a_lines" : "b_lines", PARAM_S32, m->lines);
    pass_param(p, launch, is_a ? "a_length" : "b_length", PARAM_S32, m->length);
    pass_param(p, launch, is_a ? "a_segments" : "b_segments", PARAM_U64, segments);
    pass_param(p, launch, is_a ? "a_packed" : "b_packed", PARAM_U64, m->packed.parts[PART_DATA]);
    pass_param(p, launch, is_a ? "a_pitch" : "b_pitch", PARAM_U64,
               m->packed.parts[PART_ROW_STRIDE]);
}

Launch *add_repacking_launch(Planning *p)
{
    enum { WARPS = 8 };
    const Gemm *g = p->gemm;
    if (p->config->repack_a != true && p->config->repack_b != true)
        return NULL;
    Planning worker = *p;
    worker.role = "repack";
    Launch *launch = add_worker(&worker, &(KernelSpec){.kind = KERNEL_REPACK}, WARPS * WARP, 0);
    Repack *plan = &p->plan->kernels[launch - p->contract->launches].repack;

    Formula all_segments = 0;
    for (Tensor t = TENSOR_A; t <= TENSOR_B; t++) {
        const Operand *o = &g->operands[t == TENSOR_A ? token_side(g) : weight_side(g)];
        if (*choice_for(p->config, t) != true)
            continue;
        PackedMatrix m = place_matrix(p, t, o);
        int bits = bits_of(o), length, grain = MAX(bits / 8, 1);
        if (is_constant_formula(p->contract, m.length, &length))
            grain = power_of_two_in((int64_t)length * bits / 8, callers_alignment(p->config, t));
        plan->operands[t] = (RowAccess){o->format.type, grain};

        Formula in_line = f_cdiv_int(p, m.length, SEGMENT_BYTES * 8 / bits);
        Formula segments = f_mul(p, f_mul(p, m.batches, m.lines), in_line);
        pass_matrix(p, launch, t, &m, segments);
        bind_tensor(p, t, m.packed);
        all_segments = f_add(p, all_segments, segments);
    }
    launch->clusters = f_cdiv_int(p, all_segments, WARPS);
    return launch;
}
