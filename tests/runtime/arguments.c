/* What is refused before anything is launched, and what reaches the driver otherwise. */
#include "src/check/random.h"
#include "src/runtime/kernel.h"
#include "src/runtime/overlap.h"
#include "tests/runtime/idle_driver.h"
#include "tests/tap.h"

static int launches, ctas;
static bool bit_85;

static CUresult note_launch(const CUlaunchConfig *launch, CUfunction function, void **params,
                            void **extra)
{
    (void)function, (void)params, (void)extra;
    launches++;
    ctas = (int)(launch->gridDimX * launch->gridDimY * launch->gridDimZ);
    return CUDA_SUCCESS;
}

static void is_refused(const LoadedPlan *kernel, const Problem *problem, const char *words)
{
    Error err;
    launches = 0;
    Status status =
        kernel ? sm100emit_launch(kernel, problem, &err) : sm100emit_run(NULL, problem, &err);
    has_str(status == SM100EMIT_EARGUMENT && !launches ? err.message : NULL, words, "%s", words);
}

static const void *plus(const void *data, int elements)
{
    return device_pointer((uintptr_t)data + 2LL * elements);
}

/* Runs a good problem `p`, changes it, and expects a refusal from the one call or from `kernel`. */
#define REFUSED(kernel, change, words)         \
    do {                                       \
        Problem p = idle_problem(32, 64, 128); \
        sm100emit_run(NULL, &p, NULL);         \
        (change);                              \
        is_refused(kernel, &p, words);         \
    } while (0)

/* A program of release 0.1 has other bytes where this release has more members. */
static void test_other_releases(void)
{
    enum { FIRST_SIZE = 720 };
    Problem p = idle_problem(32, 64, 128);
    _Alignas(Problem) char old[2 * sizeof p];
    memset(old, 0xFF, sizeof old);
    p.size = FIRST_SIZE;
    memcpy(old, &p, FIRST_SIZE);
    launches = 0;
    ok(!sm100emit_run(NULL, (Problem *)old, NULL) && launches == 1, "a problem of 0.1 runs");
    memcpy(old + FIRST_SIZE, &p, FIRST_SIZE);
    ok(!sm100emit_warm_up(NULL, (Problem *)old, 2, NULL), "and an array of them warms up");

    struct {
        Problem known;
        int64_t later;
    } newer = {p, 0};
    newer.known.size = sizeof newer;
    ok(!sm100emit_run(NULL, &newer.known, NULL), "so does one with a later member that is zero");
    newer.later = 1;
    is_refused(NULL, &newer.known, "uses a member that");
}

static void test_bad_problems(void)
{
    is_refused(NULL, NULL, "the problem is NULL");
    REFUSED(NULL, p.size = 0, "start from sm100emit_problem_of()");
    REFUSED(NULL, p.m = -1, "M is -1");
    REFUSED(NULL, p.k = 1LL << 31, "K is 2147483648");
    REFUSED(NULL, p.b.data = NULL, "b is NULL");
    REFUSED(NULL, p.a.row_stride = 120, "a: the row stride is 120, less than a row of 128");
    REFUSED(NULL, p.a.row_stride = -128, "a: a stride is negative");
    REFUSED(NULL, p.c.row_stride = INT64_MAX, "2^40 bytes or more");
    REFUSED(NULL, p.b.column_stride = 2, "b: the column stride is 2");
    REFUSED(NULL, p.a.data = device_pointer(4097), "multiples of 2 bytes");
    REFUSED(NULL, p.scale_a = p.a, "scale_a is given, but the kernel takes none");
    REFUSED(NULL, p.c.data = plus(p.b.data, 64 * 128 - 8), "c is written, but it overlaps b");
    REFUSED(NULL, p.residual.data = plus(p.c.data, 64), "it overlaps residual");
    REFUSED(NULL, p.batch = 2, "c: it is written, but its rows or batches overlap");
    REFUSED(NULL, (p.m = p.n = 1 << 30, p.a.data = device_pointer(1ULL << 62)), "2^56 bytes");
}

static void test_wrong_kernel(void)
{
    const LoadedPlan *kernel = NULL;
    Problem problem = idle_problem(32, 64, 128);
    sm100emit_best_kernel(NULL, &problem, &kernel, NULL);
    REFUSED(kernel, p.n = 128, "N is 128, but the kernel was made for 64");
    REFUSED(kernel, p.alpha = 2, "without use_alpha");
    REFUSED(kernel, p.bias = p.a, "bias is given");
    REFUSED(kernel, p.a.data = plus(p.a.data, 1), "multiples of 16 bytes");
}

static void test_workspace(void)
{
    Config *config = idle_config("num_split_k = 16");
    Problem problem = idle_problem(8, 128, 16384);
    const LoadedPlan *kernel = NULL;
    size_t bytes = 0;
    sm100emit_best_kernel(config, &problem, &kernel, NULL);
    sm100emit_workspace_size(kernel, &problem, &bytes, NULL);
    ok(bytes > 0, "a 16-way split needs a workspace");
    is_refused(kernel, &problem, "the workspace has 0 bytes");
    problem.workspace_bytes = bytes;
    problem.workspace = (void *)problem.a.data;
    is_refused(kernel, &problem, "the workspace overlaps a");
    problem.workspace = device_pointer(4096 + 16);
    is_refused(kernel, &problem, "not aligned to 256");
    problem.workspace = device_pointer(4096);
    is_int(sm100emit_run(config, &problem, NULL), SM100EMIT_OK, "exactly enough is enough");
    sm100emit_config_free(config);
}

static int draw(int limit)
{
    static Random random;
    return random_int(&random, 0, limit - 1);
}

/* Adds one to each byte of a small view; true if any of them was already marked. */
static bool mark(const TensorView *view, char *memory)
{
    bool met = false;
    for (int64_t i = 0; i < view->batches * view->rows * view->columns; i++)
        met |= memory[view->address + i % view->columns +
                      i / view->columns % view->rows * view->row_stride +
                      i / view->columns / view->rows * view->batch_stride]++ != 0;
    return met;
}

static TensorView draw_view(void)
{
    return (TensorView){draw(24),    1 + draw(2), 1 + draw(3), 1 + draw(4),
                        4 * draw(8), 4 * draw(4), 1,           8};
}

static void test_overlap(void)
{
    int missed = 0, interleaved = 0;
    for (int i = 0; i < 100000; i++) {
        char memory[128] = {0}, alone[128] = {0};
        TensorView x = draw_view(), y = draw_view();
        bool repeats = mark(&x, memory);
        missed += repeats && !view_overlaps_itself(&x);
        if (repeats || mark(&y, alone))
            continue;
        bool said = views_overlap(&x, &y);
        missed += mark(&y, memory) && !said;
        interleaved +=
            !said && y.address > x.address && y.address < x.address + x.row_stride && x.rows > 1;
    }
    is_int(missed, 0, "no overlap goes unseen in 100,000 random pairs of views");
    ok(interleaved > 100, "views that only interleave are told apart");

    Problem p = idle_problem(32, 64, 128);
    p.a.row_stride = p.c.row_stride = 192;
    p.c.data = plus(p.a.data, 128);
    is_int(sm100emit_run(NULL, &p, NULL), SM100EMIT_OK, "c may be other columns of a's buffer");
}

static void test_grids(void)
{
    Problem large = idle_problem(8192, 8192, 256);
    Config *config = idle_config("max_sms = 7");
    ok(!sm100emit_run(NULL, &large, NULL) && ctas > 100, "a large product fills the card");
    ok(!sm100emit_run(config, &large, NULL) && ctas <= 7, "or keeps to max_sms");
    sm100emit_config_free(config);
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
static const CUtensorMap *last_map;

static CUresult set_every_bit(CUtensorMap *map, CUtensorMapDataType type, uint32_t rank,
                              void *address, const uint64_t *dims, const uint64_t *strides,
                              const uint32_t *box, const uint32_t *element_strides,
                              CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                              CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
    memset(map, 0xFF, sizeof *map);
    if (address == idle_problem(0, 0, 0).a.data)
        last_map = map;
    return CUDA_SUCCESS;
}

static CUresult set_them_again(CUtensorMap *map, void *address)
{
    memset(map, 0xFF, sizeof *map);
    return CUDA_SUCCESS;
}

static CUresult note_bit_85(const CUlaunchConfig *launch, CUfunction function, void **params,
                            void **extra)
{
    bit_85 = last_map->opaque[1] >> 21 & 1;
    return CUDA_SUCCESS;
}
// NOLINTEND(misc-unused-parameters)

static void test_bit_85(void)
{
    idle_driver.cuTensorMapEncodeTiled = set_every_bit;
    idle_driver.cuTensorMapReplaceAddress = set_them_again;
    idle_driver.cuLaunchKernelEx = note_bit_85;
    Problem under = idle_problem(255, 256, 256), over = idle_problem(256, 256, 256);
    const LoadedPlan *hopper = NULL;
    if (sm100emit_best_kernel(NULL, &over, &hopper, NULL))
        bail_out("no kernel");
    static LoadedPlan blackwell;
    blackwell = *hopper;
    blackwell.capability = 100;
    ok(!sm100emit_launch(&blackwell, &under, NULL) && !bit_85,
       "on Blackwell, bit 85 is cleared in the map of a tensor under 128 KiB");
    under.a.data = plus(under.a.data, 1024);
    ok(!sm100emit_launch(&blackwell, &under, NULL) && !bit_85, "also after the tensor has moved");
    under.a = over.a;
    ok(!sm100emit_launch(&blackwell, &over, NULL) && bit_85, "but not of a larger one");
    ok(!sm100emit_launch(hopper, &under, NULL) && bit_85, "and not on Hopper");
}

int main(void)
{
    idle_driver.cuLaunchKernelEx = note_launch;
    driver_select(&idle_driver);
    test_bad_problems();
    test_other_releases();
    test_wrong_kernel();
    test_workspace();
    test_overlap();
    test_grids();
    test_bit_85();
    sm100emit_unload_all();
    return done_testing();
}
