#include "src/runtime/problem.h"

#include <inttypes.h>

static inline Status check_size(const char *name, int64_t size, Error *err)
{
    REQUIRE(size >= 0 && size <= MAX_SIZE, "%s is %" PRId64 "; it must be from 0 to %d", name, size,
            MAX_SIZE);
    return SM100EMIT_OK;
}

/* A later release's members may come too, as long as they are not used. */
static Status widen(const Problem *given, Problem *whole, Error *err)
{
    enum { FIRST_SIZE = offsetof(Problem, norm_weight) + sizeof(sm100emit_tensor), MOST = 1 << 12 };
    size_t size = given->size;
    REQUIRE(size >= FIRST_SIZE && size <= MOST && size % sizeof(int64_t) == 0,
            "the problem's size is %zu, not %zu; start from sm100emit_problem_of()", size,
            sizeof *whole);
    for (size_t i = sizeof *whole; i < size; i++)
        REQUIRE(!((const char *)given)[i],
                "the problem uses a member that release %s does not know", PACKAGE_VERSION);
    *whole = (Problem){0};
    memcpy(whole, given, MIN(size, sizeof *whole));
    whole->size = sizeof *whole;
    return SM100EMIT_OK;
}

Status problem_accept(const Problem **given, Problem *spare, Error *err)
{
    REQUIRE(*given, "the problem is NULL");
    if ((*given)->size != sizeof *spare) {
        TRY(widen(*given, spare, err));
        *given = spare;
    }
    const Problem *problem = *given;
    TRY(check_size("M", problem->m, err));
    TRY(check_size("N", problem->n, err));
    TRY(check_size("K", problem->k, err));
    TRY(check_size("batch", problem->batch, err));
    return check_size("global_experts", problem->global_experts, err);
}

static int64_t float_bits(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

void problem_scalars(const Problem *problem, int64_t args[ARG_TENSORS])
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

void problem_measure(const Contract *contract, const Problem *problem, int64_t values[MAX_FORMULAS])
{
    int64_t args[ARG_COUNT] = {0};
    problem_scalars(problem, args);
    contract_evaluate(contract, args, values);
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

TensorView view_of(const TensorSpec *spec, const sm100emit_tensor *tensor, const int64_t *values)
{
    int64_t batches = values[spec->batches], rows = values[spec->rows];
    int64_t columns = values[spec->columns], padded = padded_row(MAX(columns, 1));
    TensorView view = {0, batches, rows, columns, padded, padded, 1, type_bits(spec->type)};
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
