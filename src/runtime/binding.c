#include "src/runtime/binding.h"

#include <inttypes.h>

#include "src/plan/spec/contract_write.h"
#include "src/runtime/overlap.h"

enum { WORKSPACE_ALIGNMENT = 256 };

/* A tensor map takes strides below 2^40 bytes, and no tensor spans more than an address can. */
#define MAX_STRIDE_BITS (INT64_C(8) << 40)
#define MAX_EXTENT_BITS (INT64_C(8) << 56)

void bind_sizes(const Contract *contract, const Formulas *formulas, const Problem *problem,
                int64_t values[UNREAD_FORMULA + 1])
{
    int64_t args[ARG_TENSORS];
    problem_scalars(problem, args);
    memcpy(values, formulas->constants, contract->node_count * sizeof *values);
    for (Arg arg = 0; arg < ARG_TENSORS; arg++)
        values[formulas->formula_of[arg]] = args[arg];
    formulas_apply(formulas, STAGE_SIZES, values);
}

static inline Status check_side(const char *name, int64_t size, int baked, int multiple, Error *err)
{
    REQUIRE(baked == AUTO || size == baked, "%s is %" PRId64 ", but the kernel was made for %d",
            name, size, baked);
    REQUIRE(multiple <= 1 || (int)size % multiple == 0,
            "%s is %" PRId64 ", but the kernel needs a multiple of %d", name, size, multiple);
    return SM100EMIT_OK;
}

static Status check_scalars(const Contract *contract, const Problem *problem, Error *err)
{
    TRY(check_side("N", problem->n, contract->n, contract->n_multiple, err));
    TRY(check_side("K", problem->k, contract->k, contract->k_multiple, err));
    REQUIRE(contract->batched || problem->batch <= 1,
            "batch is %" PRId64 ", but the kernel takes no batches", problem->batch);
    REQUIRE(contract->uses_alpha || problem->alpha == 1,
            "alpha is %g, but the kernel was made without use_alpha", problem->alpha);
    return SM100EMIT_OK;
}

static Status check_strides(Tensor t, const TensorSpec *spec, const TensorView *view, Error *err)
{
    bool is_plain = view->batches == 1 && !spec->strided;
    int64_t most = MAX_STRIDE_BITS >> __builtin_ctz(view->bits);
    int64_t strides = view->column_stride | view->row_stride;
    strides |= view->batches > 1 ? view->batch_stride : 0;
    REQUIRE(strides >= 0 && strides < most, "%s: a stride is negative, or 2^40 bytes or more",
            tensor_name(t));
    REQUIRE(view_extent_bits(view) < MAX_EXTENT_BITS, "%s: it spans 2^56 bytes or more",
            tensor_name(t));
    REQUIRE(spec->strided || view->column_stride == 1,
            "%s: the column stride is %" PRId64 "; it must be 1", tensor_name(t),
            view->column_stride);
    REQUIRE(spec->strided || view->row_stride >= view->columns,
            "%s: the row stride is %" PRId64 ", less than a row of %" PRId64 " elements",
            tensor_name(t), view->row_stride, view->columns);
    REQUIRE(!spec->written || is_plain || !view_overlaps_itself(view),
            "%s: it is written, but its rows or batches overlap", tensor_name(t));
    return SM100EMIT_OK;
}

static Status check_tensor(Tensor tensor, const TensorSpec *spec, const TensorView *view,
                           Error *err)
{
    if (view->address)
        return check_strides(tensor, spec, view, err);
    REQUIRE(spec->optional || !view->batches || !view->rows || !view->columns, "%s is NULL",
            tensor_name(tensor));
    return SM100EMIT_OK;
}

static bool is_output(const TensorSpec *spec, const int64_t *values)
{
    return spec->written && values[spec->batches] && values[spec->rows] && values[spec->columns];
}

/* A row of no values still has a scale. */
static bool has_work(const Contract *contract, const Problem *problem, const int64_t *values)
{
    return problem->batch && (is_output(&contract->tensors[TENSOR_C], values) ||
                              is_output(&contract->tensors[TENSOR_SCALE_C], values));
}

static void bind_view(Tensor t, const TensorSpec *spec, const Formulas *formulas, Binding *binding)
{
    const TensorView *view = &binding->views[t];
    const uint16_t *formula_of = &formulas->formula_of[TENSOR_ARG(t, PART_DATA)];
    binding->values[formula_of[PART_DATA]] = 0;
    binding->values[formula_of[PART_ROW_STRIDE]] = view->row_stride;
    binding->values[formula_of[PART_COLUMN_STRIDE]] = view->column_stride;
    binding->values[formula_of[PART_BATCH_STRIDE]] = view->batch_stride;
    if (!view->address)
        return;
    binding->extents[t] = ((uint64_t)view_extent_bits(view) + 7) / 8;
    binding->present |= 1U << t;
    binding->written |= (unsigned)spec->written << t;
}

Status bind_layout(const Contract *contract, const Formulas *formulas, const Problem *problem,
                   Binding *binding, Error *err)
{
    binding->problem = *problem;
    binding->given = problem_given(problem);
    binding->present = binding->written = 0;
    bind_sizes(contract, formulas, problem, binding->values);
    if (!has_work(contract, problem, binding->values))
        return SM100EMIT_OK;
    TRY(check_scalars(contract, problem, err));
    unsigned unwanted = binding->given & ~formulas->tensors;
    REQUIRE(!unwanted, "%s is given, but the kernel takes none", tensor_name(first_of(unwanted)));

    for (unsigned rest = formulas->tensors; rest; rest &= rest - 1) {
        Tensor t = first_of(rest);
        const TensorSpec *spec = &contract->tensors[t];
        binding->views[t] = view_of(spec, problem_tensor(problem, t), binding->values);
        TRY(check_tensor(t, spec, &binding->views[t], err));
        bind_view(t, spec, formulas, binding);
    }
    formulas_apply(formulas, STAGE_STRIDES, binding->values);
    return SM100EMIT_OK;
}

bool binding_has_layout(const Binding *binding, const Problem *problem)
{
    if (memcmp(&binding->problem, problem, offsetof(Problem, stream)) != 0 ||
        binding->given != problem_given(problem))
        return false;
    for (unsigned rest = binding->given; rest; rest &= rest - 1) {
        const sm100emit_tensor *then = problem_tensor(&binding->problem, first_of(rest));
        const sm100emit_tensor *now = problem_tensor(problem, first_of(rest));
        if (now->row_stride != then->row_stride || now->column_stride != then->column_stride ||
            now->batch_stride != then->batch_stride)
            return false;
    }
    return true;
}

static bool same_elements(const TensorView *x, const TensorView *y)
{
    return x->address == y->address && x->row_stride == y->row_stride &&
           x->batch_stride == y->batch_stride;
}

/* The quick test, which nearly every pair passes. */
static bool lie_apart(uint64_t x, uint64_t x_bytes, uint64_t y, uint64_t y_bytes)
{
    return y - x >= x_bytes && x - y >= y_bytes;
}

static Status check_output(Tensor output, const Binding *binding, Error *err)
{
    const TensorView *written = &binding->views[output];
    for (unsigned rest = binding->present & ~(1U << output); rest; rest &= rest - 1) {
        Tensor t = first_of(rest);
        const TensorView *other = &binding->views[t];
        if (lie_apart(written->address, binding->extents[output], other->address,
                      binding->extents[t]))
            continue;
        bool in_place = output == TENSOR_C && t == TENSOR_RESIDUAL && same_elements(written, other);
        REQUIRE(in_place || !views_overlap(written, other), "%s is written, but it overlaps %s",
                tensor_name(output), tensor_name(t));
    }
    return SM100EMIT_OK;
}

static Status check_workspace(const Problem *problem, uint64_t bytes, const Binding *binding,
                              Error *err)
{
    uintptr_t address = (uintptr_t)problem->workspace;
    size_t given = address ? problem->workspace_bytes : 0;
    REQUIRE(given >= bytes, "the workspace has %zu bytes; the kernel needs %" PRIu64, given, bytes);
    REQUIRE(address % WORKSPACE_ALIGNMENT == 0, "the workspace is not aligned to %d bytes",
            WORKSPACE_ALIGNMENT);
    for (unsigned rest = binding->present; rest; rest &= rest - 1) {
        Tensor t = first_of(rest);
        REQUIRE(lie_apart(address, bytes, binding->views[t].address, binding->extents[t]),
                "the workspace overlaps %s", tensor_name(t));
    }
    return SM100EMIT_OK;
}

static Status check_alignment(Tensor t, const TensorSpec *spec, const TensorView *view, Error *err)
{
    REQUIRE(view_alignment(view, spec->alignment) == spec->alignment,
            "%s: the kernel needs an address and strides that are multiples of %d bytes; the "
            "address is %#" PRIx64 " and the row stride is %" PRId64 " elements",
            tensor_name(t), spec->alignment, view->address, view->row_stride);
    return SM100EMIT_OK;
}

Status bind_addresses(const Contract *contract, const Formulas *formulas, const Problem *problem,
                      Binding *binding, Error *err)
{
    int64_t *values = binding->values;
    for (unsigned rest = binding->present; rest; rest &= rest - 1) {
        Tensor t = first_of(rest);
        binding->views[t].address = (intptr_t)problem_tensor(problem, t)->data;
        values[formulas->formula_of[TENSOR_ARG(t, PART_DATA)]] = binding->views[t].address;
        TRY(check_alignment(t, &contract->tensors[t], &binding->views[t], err));
    }
    REQUIRE(!contract->joins_parts || problem_parts_join(problem),
            "b and b_part2 need the same strides and addresses from 1 to 2^40 bytes apart, or else "
            "a kernel with b_alignment = 8");
    for (unsigned rest = binding->written; rest; rest &= rest - 1)
        TRY(check_output(first_of(rest), binding, err));
    if (values[contract->workspace_bytes])
        TRY(check_workspace(problem, values[contract->workspace_bytes], binding, err));
    values[formulas->formula_of[ARG_WORKSPACE]] = (intptr_t)problem->workspace;
    formulas_apply(formulas, STAGE_ADDRESSES, values);
    return SM100EMIT_OK;
}
