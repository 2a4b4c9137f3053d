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
        if (!(condition))                                       \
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
            "batch is %" PRId64 ", but the kernel was made without batch_size", problem->batch);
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

static void read_scalars(const Problem *problem, int64_t *args)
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

View view_of(const TensorSpec *spec, const sm100emit_tensor *tensor, const int64_t *values)
{
    View view = {.batches = values[spec->batches],
                 .rows = values[spec->rows],
                 .columns = values[spec->columns],
                 .bits = type_bits(spec->type)};
    bool present = tensor->data && view.batches && view.rows && view.columns;
    view.address = present ? (intptr_t)tensor->data : 0;

    /* 32 elements of any type fill a multiple of 16 bytes. */
    int64_t padded_row = ROUND_UP(MAX(view.columns, 1), 32);
    view.column_stride =
        present && view.columns > 1 && tensor->column_stride ? tensor->column_stride : 1;
    view.row_stride = padded_row;
    if (present && view.rows > 1)
        view.row_stride = tensor->row_stride ? tensor->row_stride
                                             : wrapping_product(view.columns, view.column_stride);
    view.batch_stride = padded_row;
    if (present && view.batches > 1)
        view.batch_stride = tensor->batch_stride;
    if (present && view.batches > 1 && spec->per_expert && !tensor->batch_stride)
        view.batch_stride = view.rows > 1 ? wrapping_product(view.rows, view.row_stride)
                                          : wrapping_product(view.columns, view.column_stride);
    if (present && view.batches == 1 && view.rows > 1)
        view.batch_stride = wrapping_product(view.rows, view.row_stride);
    return view;
}

int view_alignment(const View *view, int limit)
{
    int64_t bits = wrapping_product(view->address, 8) |
                   wrapping_product(view->row_stride | view->batch_stride, view->bits);
    return power_of_two_in(bits, 8 * limit) / 8;
}

static Status check_strides(const char *name, const TensorSpec *spec, const View *view, Error *err)
{
    int64_t most = MAX_STRIDE_BITS >> __builtin_ctz(view->bits);
    int64_t strides = view->column_stride | view->row_stride;
    strides |= view->batches > 1 ? view->batch_stride : 0;
    REQUIRE(strides >= 0 && strides < most, "%s: a stride is negative, or 2^40 bytes or more",
            name);
    REQUIRE(view_extent_bits(view) < MAX_EXTENT_BITS, "%s: it spans 2^56 bytes or more", name);
    REQUIRE(spec->strided || view->column_stride == 1,
            "%s: the column stride is %" PRId64 "; it must be 1", name, view->column_stride);
    REQUIRE(spec->strided || view->row_stride >= view->columns,
            "%s: the row stride is %" PRId64 ", less than a row of %" PRId64 " elements", name,
            view->row_stride, view->columns);
    REQUIRE(view_alignment(view, spec->alignment) == spec->alignment,
            "%s: the kernel needs an address and strides that are multiples of %d bytes; the "
            "address is %#" PRIx64 " and the row stride is %" PRId64 " elements",
            name, spec->alignment, view->address, view->row_stride);
    REQUIRE(!spec->written || !view_overlaps_itself(view),
            "%s: it is written, but its rows or batches overlap", name);
    return SM100EMIT_OK;
}

static Status check_tensor(Tensor tensor, const TensorSpec *spec, const View *view, Error *err)
{
    if (view->address)
        return check_strides(tensor_name(tensor), spec, view, err);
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
        Tensor other = __builtin_ctz(rest);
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
        REQUIRE(!views_overlap(&workspace, &views[__builtin_ctz(rest)]),
                "the workspace overlaps %s", tensor_name(__builtin_ctz(rest)));
    return SM100EMIT_OK;
}

static bool has_work(const Contract *contract, const Problem *problem, const int64_t *values)
{
    const TensorSpec *c = &contract->tensors[TENSOR_C];
    return problem->batch && values[c->batches] && values[c->rows] && values[c->columns];
}

Status problem_bind(const Contract *contract, const Problem *problem, Binding *binding, Error *err)
{
    binding->output = 0;
    TRY(problem_measure(contract, problem, binding->values, err));
    if (!has_work(contract, problem, binding->values))
        return SM100EMIT_OK;
    TRY(check_scalars(contract, problem, err));

    int64_t args[ARG_COUNT];
    View views[TENSOR_COUNT];
    unsigned present = 0, written = 0;
    read_scalars(problem, args);
    for (Tensor t = 0; t < TENSOR_COUNT; t++) {
        const TensorSpec *spec = &contract->tensors[t];
        if (!spec->used) {
            REQUIRE(!problem_tensor(problem, t)->data, "%s is given, but the kernel takes none",
                    tensor_name(t));
            continue;
        }
        views[t] = view_of(spec, problem_tensor(problem, t), binding->values);
        TRY(check_tensor(t, spec, &views[t], err));
        present |= (unsigned)(views[t].address != 0) << t;
        written |= (unsigned)spec->written << t;
        args[TENSOR_ARG(t, PART_DATA)] = views[t].address;
        args[TENSOR_ARG(t, PART_ROW_STRIDE)] = views[t].row_stride;
        args[TENSOR_ARG(t, PART_COLUMN_STRIDE)] = views[t].column_stride;
        args[TENSOR_ARG(t, PART_BATCH_STRIDE)] = views[t].batch_stride;
    }
    for (unsigned rest = written & present; rest; rest &= rest - 1)
        TRY(check_output(__builtin_ctz(rest), views, present, err));

    contract_evaluate(contract, args, binding->values);
    TRY(check_workspace(problem, binding->values[contract->workspace_bytes], views, present, err));
    binding->output = (intptr_t)problem->c.data;
    return SM100EMIT_OK;
}
