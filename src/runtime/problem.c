#include "src/runtime/problem.h"

#include <inttypes.h>

#include "src/base/math.h"
#include "src/runtime/overlap.h"

enum { WORKSPACE_ALIGNMENT = 256 };

/* A tensor map takes strides below 2^40 bytes, and no tensor spans more than an address can. */
#define MAX_STRIDE_BITS (INT64_C(8) << 40)
#define MAX_EXTENT_BITS (INT64_C(8) << 56)

#define REQUIRE(condition, ...)                                 \
    do {                                                        \
        if (__builtin_expect(!(condition), false))              \
            return fail(err, SM100EMIT_EARGUMENT, __VA_ARGS__); \
    } while (0)

static inline Status check_size(const char *name, int64_t size, Error *err)
{
    REQUIRE(size >= 0 && size <= MAX_SIZE, "%s is %" PRId64 "; it must be from 0 to %d", name, size,
            MAX_SIZE);
    return SM100EMIT_OK;
}

Status problem_check(const Problem *problem, Error *err)
{
    REQUIRE(problem, "the problem is NULL");
    REQUIRE(problem->size == sizeof *problem,
            "the problem's size is %zu, not %zu; start from sm100emit_problem_of()", problem->size,
            sizeof *problem);
    TRY(check_size("M", problem->m, err));
    TRY(check_size("N", problem->n, err));
    TRY(check_size("K", problem->k, err));
    TRY(check_size("batch", problem->batch, err));
    return check_size("global_experts", problem->global_experts, err);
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

static int64_t float_bits(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline void read_scalars(const Problem *problem, int64_t args[ARG_TENSORS])
{
    args[ARG_M] = problem->m;
    args[ARG_N] = problem->n;
    args[ARG_K] = problem->k;
    args[ARG_BATCH] = problem->batch;
    args[ARG_GLOBAL_EXPERTS] = problem->global_experts;
    args[ARG_ALPHA] = float_bits(problem->alpha);
    args[ARG_EPS] = float_bits(problem->eps);
    args[ARG_WORKSPACE] = (intptr_t)problem->workspace;
}

Status problem_measure(const Contract *contract, const Problem *problem, int64_t values[MAX_TERMS],
                       Error *err)
{
    int64_t args[ARG_COUNT] = {0};
    TRY(problem_check(problem, err));
    read_scalars(problem, args);
    contract_evaluate(contract, args, values);
    return SM100EMIT_OK;
}

/* Wild strides wrap here and are refused afterwards. */
static int64_t wrapping_product(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

/* 32 elements of any type fill a multiple of 16 bytes. */
static int64_t padded_row(int64_t columns)
{
    return (columns + 31) & -32;
}

View view_of(const TensorSpec *spec, const sm100emit_tensor *tensor, const int64_t *values)
{
    int64_t batches = values[spec->batches], rows = values[spec->rows];
    int64_t columns = values[spec->columns], padded = padded_row(MAX(columns, 1));
    View view = {0, batches, rows, columns, padded, padded, 1, type_bits(spec->type)};
    if (!tensor->data || !batches || !rows || !columns)
        return view;

    view.address = (intptr_t)tensor->data;
    if (columns > 1 && tensor->column_stride)
        view.column_stride = tensor->column_stride;
    int64_t dense = wrapping_product(columns, view.column_stride);
    if (rows > 1) {
        view.row_stride = tensor->row_stride ? tensor->row_stride : dense;
        view.batch_stride = dense = wrapping_product(rows, view.row_stride);
    }
    if (batches > 1)
        view.batch_stride =
            tensor->batch_stride || !spec->per_expert ? tensor->batch_stride : dense;
    return view;
}

int view_alignment(const View *view, int limit)
{
    int64_t bits = wrapping_product(view->address, 8) |
                   wrapping_product(view->row_stride | view->batch_stride, view->bits);
    return power_of_two_in(bits, 8 * limit) / 8;
}

static Status check_strides(Tensor t, const TensorSpec *spec, const View *view, Error *err)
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
    REQUIRE(view_alignment(view, spec->alignment) == spec->alignment,
            "%s: the kernel needs an address and strides that are multiples of %d bytes; the "
            "address is %#" PRIx64 " and the row stride is %" PRId64 " elements",
            tensor_name(t), spec->alignment, view->address, view->row_stride);
    REQUIRE(!spec->written || is_plain || !view_overlaps_itself(view),
            "%s: it is written, but its rows or batches overlap", tensor_name(t));
    return SM100EMIT_OK;
}

static Status check_tensor(Tensor tensor, const TensorSpec *spec, const View *view, Error *err)
{
    if (view->address)
        return check_strides(tensor, spec, view, err);
    REQUIRE(spec->optional || !view->batches || !view->rows || !view->columns, "%s is NULL",
            tensor_name(tensor));
    return SM100EMIT_OK;
}

static bool same_elements(const View *x, const View *y)
{
    return x->address == y->address && x->row_stride == y->row_stride &&
           x->batch_stride == y->batch_stride;
}

/* `present` has a bit for each tensor that holds data. */
static Status check_output(Tensor output, const View *views, unsigned present, Error *err)
{
    for (unsigned rest = present & ~(1U << output); rest; rest &= rest - 1) {
        Tensor other = first_of(rest);
        bool in_place = output == TENSOR_C && other == TENSOR_RESIDUAL &&
                        same_elements(&views[output], &views[other]);
        REQUIRE(in_place || !views_overlap(&views[output], &views[other]),
                "%s is written, but it overlaps %s", tensor_name(output), tensor_name(other));
    }
    return SM100EMIT_OK;
}

static Status check_workspace(const Problem *problem, int64_t bytes, const View *views,
                              unsigned present, Error *err)
{
    if (bytes == 0)
        return SM100EMIT_OK;
    size_t given = problem->workspace ? problem->workspace_bytes : 0;
    REQUIRE(given >= (size_t)bytes && bytes < MAX_EXTENT_BITS / 8,
            "the workspace has %zu bytes; the kernel needs %" PRId64, given, bytes);
    REQUIRE((uintptr_t)problem->workspace % WORKSPACE_ALIGNMENT == 0,
            "the workspace is not aligned to %d bytes", WORKSPACE_ALIGNMENT);
    View workspace = {(intptr_t)problem->workspace, 1, 1, bytes, bytes, bytes, 1, 8};
    for (unsigned rest = present; rest; rest &= rest - 1)
        REQUIRE(!views_overlap(&workspace, &views[first_of(rest)]), "the workspace overlaps %s",
                tensor_name(first_of(rest)));
    return SM100EMIT_OK;
}

static bool has_work(const Contract *contract, const Problem *problem, const int64_t *values)
{
    const TensorSpec *c = &contract->tensors[TENSOR_C];
    return problem->batch && values[c->batches] && values[c->rows] && values[c->columns];
}

void problem_bind_sizes(const Contract *contract, const Formulas *formulas, const Problem *problem,
                        Binding *binding)
{
    int64_t args[ARG_TENSORS];
    read_scalars(problem, args);
    memcpy(binding->values, formulas->constants, contract->node_count * sizeof(int64_t));
    for (Arg arg = 0; arg < ARG_TENSORS; arg++)
        binding->values[formulas->term_of[arg]] = args[arg];
    formulas_apply(formulas, 0, formulas->scalar_count, binding->values);
}

static void bind_view(const View *view, const uint16_t term_of[PART_COUNT], int64_t *values)
{
    values[term_of[PART_DATA]] = view->address;
    values[term_of[PART_ROW_STRIDE]] = view->row_stride;
    values[term_of[PART_COLUMN_STRIDE]] = view->column_stride;
    values[term_of[PART_BATCH_STRIDE]] = view->batch_stride;
}

__attribute__((flatten)) Status problem_bind(const Contract *contract, const Formulas *formulas,
                                             const Problem *problem, Binding *binding, Error *err)
{
    int64_t *values = binding->values;
    binding->output = 0;
    problem_bind_sizes(contract, formulas, problem, binding);
    if (!has_work(contract, problem, values))
        return SM100EMIT_OK;
    TRY(check_scalars(contract, problem, err));
    unsigned unwanted = problem_given(problem) & ~formulas->tensors;
    REQUIRE(!unwanted, "%s is given, but the kernel takes none", tensor_name(first_of(unwanted)));

    View views[TENSOR_COUNT];
    unsigned present = 0, written = 0;
    for (unsigned rest = formulas->tensors; rest; rest &= rest - 1) {
        Tensor t = first_of(rest);
        const TensorSpec *spec = &contract->tensors[t];
        views[t] = view_of(spec, problem_tensor(problem, t), values);
        TRY(check_tensor(t, spec, &views[t], err));
        bind_view(&views[t], &formulas->term_of[TENSOR_ARG(t, PART_DATA)], values);
        present |= (unsigned)(views[t].address != 0) << t;
        written |= (unsigned)spec->written << t;
    }
    for (unsigned rest = written & present; rest; rest &= rest - 1)
        TRY(check_output(first_of(rest), views, present, err));
    TRY(check_workspace(problem, values[contract->workspace_bytes], views, present, err));

    formulas_apply(formulas, formulas->scalar_count, formulas->count, values);
    binding->output = (intptr_t)problem->c.data;
    return SM100EMIT_OK;
}
