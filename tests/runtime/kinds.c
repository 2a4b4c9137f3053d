#include "tests/runtime/kinds.h"

#include <pthread.h>

#include "src/base/math.h"
#include "tests/tap.h"

static bool all_run(const Recipe *recipes, int count)
{
    bool right = true;
    for (int i = 0; i < count; i++)
        if (!recipe_runs(recipes[i])) {
            diag("in case %d", i);
            right = false;
        }
    return right;
}

#define ALL_RUN(...) \
    all_run((const Recipe[]){__VA_ARGS__}, COUNT_OF(((const Recipe[]){__VA_ARGS__})))

static bool complete_key(bool on_gpu)
{
    int n = on_gpu ? 256 : 64;
    return ALL_RUN({32, n, n, .f16 = false}, {32, n, n, .f16 = true}, {32, n, n, .a_stride = n + 8},
                   {32, n, n, .a_stride = n + 1}, {32, n, n, .b_offset = 1},
                   {32, n, n, .c_stride = n + 2}, {32, n, n, .bias = true},
                   {32, n, n, .in_place = true}, {32, n, n, .alpha = 0.5F}, {32, n, n, .batch = 2});
}

/* One kernel meets the same layout at other addresses, then another layout, in turn. */
static bool moving_tensors(bool on_gpu)
{
    int n = on_gpu ? 512 : 64;
    Recipe dense = {16, n, n, .bias = true}, padded = dense;
    padded.a_stride = padded.b_stride = padded.c_stride = n + 8;
    Product products[] = {product_new(dense), product_new(dense), product_new(padded)};
    bool right = true;
    for (int turn = 0; turn < 2 * COUNT_OF(products); turn++) {
        product_fill(&products[turn % COUNT_OF(products)], turn);
        right &= product_runs(&products[turn % COUNT_OF(products)]);
    }
    for (int i = 0; i < COUNT_OF(products); i++)
        product_free(&products[i]);
    return right;
}

static CUgraphExec capture(Product *product, CUstream stream)
{
    product->problem.stream = stream;
    MUST(cuStreamBeginCapture, (stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    bool launched = product_launch(product);
    CUgraphExec graph = rig_end_capture(stream);
    if (!launched || !graph)
        bail_out("a capture failed");
    return graph;
}

static bool replays_on_new_data(Product *product, CUgraphExec graph, unsigned seed)
{
    product_fill(product, seed);
    MUST(cuGraphLaunch, (graph, product->problem.stream));
    return product_is_right(product);
}

/* Captures `first`, runs `then` with the same stream, and replays twice. */
static bool graph_survives(Recipe first, Recipe then)
{
    CUstream stream = rig_stream();
    Product product = product_new(first);
    CUgraphExec graph = capture(&product, stream);
    bool right = replays_on_new_data(&product, graph, 2) && recipe_runs(then) &&
                 replays_on_new_data(&product, graph, 3);
    MUST(cuGraphExecDestroy, (graph));
    MUST(cuStreamDestroy, (stream));
    product_free(&product);
    return right;
}

static bool first_use_in_capture(bool on_gpu)
{
    (void)on_gpu;
    Recipe recipe = {.m = 24, .n = 384, .k = 640};
    return graph_survives(recipe, recipe);
}

static bool moved_memory(bool on_gpu)
{
    int k = on_gpu ? 8192 : 2048;
    return graph_survives((Recipe){4, 256, k, .workspace = true},
                          (Recipe){8, 128, 2 * k, .workspace = true});
}

static bool many_batches(bool on_gpu)
{
    int batch = on_gpu ? 70001 : 21;
    return ALL_RUN({2, 8, 16, .batch = batch}, {2, 8, 16, .batch = batch, .shared_b = true});
}

static bool any_alignment(bool on_gpu)
{
    int k = on_gpu ? 1001 : 101;
    return ALL_RUN(
        {9, 75, k, .bias = true, .a_offset = 1, .b_offset = 1, .c_offset = 1, .bias_offset = 1},
        {9, 80, 96, .a_offset = 1}, {9, 80, 96, .b_offset = 2}, {9, 80, 96, .c_offset = 4},
        {9, 80, 96, .bias = true, .bias_offset = 1},
        {9, 75, k, .a_stride = k + 8 - k % 8, .b_stride = k + 8 - k % 8});
}

static bool strides(bool on_gpu)
{
    (void)on_gpu;
    return ALL_RUN({40, 96, 256, .transpose_a = true, .b_stride = 272},
                   {1, 96, 64, .a_stride = 3, .c_stride = 1});
}

static bool empty_work(bool on_gpu)
{
    (void)on_gpu;
    return ALL_RUN({0, 64, 64, .bias = false}, {5, 0, 64, .bias = false}, {5, 64, 0, .bias = false},
                   {5, 64, 0, .bias = true});
}

static void *launch_without_context(void *product)
{
    return product_launch(product) && !rig_current_context() ? product : NULL;
}

static bool new_thread(bool on_gpu)
{
    (void)on_gpu;
    bool right = true;
    CUstream streams[] = {NULL, rig_stream()};
    for (int i = 0; i < 2; i++) {
        Product product = product_new((Recipe){.m = 8, .n = 64, .k = 64 + 8 * i});
        product.problem.stream = streams[i];
        pthread_t thread;
        void *launched = NULL;
        if (pthread_create(&thread, NULL, launch_without_context, &product) == 0)
            pthread_join(thread, &launched);
        right &= launched && product_is_right(&product);
        product_free(&product);
    }
    MUST(cuStreamDestroy, (streams[1]));
    return right;
}

/* A context's handle may be used again by the next, so this makes two in turn. */
static bool second_context(bool on_gpu)
{
    (void)on_gpu;
    CUresult cuCtxCreate_v2(CUcontext *, unsigned, CUdevice), cuCtxDestroy_v2(CUcontext);
    Recipe recipe = {.m = 8, .n = 64, .k = 64};
    Product outer = product_new(recipe);
    outer.problem.stream = rig_stream();
    bool right = true;
    for (int i = 0; i < 2; i++) {
        CUcontext inner = NULL;
        product_fill(&outer, i);
        rig_must(RIG_SYMBOL(cuCtxCreate_v2)(&inner, 0, 0), "cuCtxCreate");
        right &= recipe_runs(recipe) && product_launch(&outer) && rig_current_context() == inner;
        rig_must(RIG_SYMBOL(cuCtxDestroy_v2)(inner), "cuCtxDestroy");
        right &= product_is_right(&outer);
    }
    MUST(cuStreamDestroy, (outer.problem.stream));
    product_free(&outer);
    return right;
}

/* Four streams and two graphs run one split-K kernel at once, each with its own workspace. */
static bool no_shared_state(bool on_gpu)
{
    enum { STREAMS = 4, LANES = 6 };
    Product products[LANES];
    CUgraphExec graphs[LANES] = {NULL};
    for (int i = 0; i < LANES; i++) {
        products[i] = product_new((Recipe){2, 128, on_gpu ? 16384 : 2048, .workspace = true});
        product_fill(&products[i], i);
        products[i].problem.stream = rig_stream();
        if (i >= STREAMS)
            graphs[i] = capture(&products[i], products[i].problem.stream);
    }
    bool right = true;
    for (int round = 0; right && round < (on_gpu ? 1000 : 1); round++) {
        for (int i = 0; i < LANES; i++)
            right &= graphs[i] ? !rig_driver->cuGraphLaunch(graphs[i], products[i].problem.stream)
                               : product_launch(&products[i]);
        if (round % 10 == 0)
            right &= product_is_right(&products[round / 10 % LANES]);
    }
    for (int i = 0; i < LANES; i++) {
        right &= product_is_right(&products[i]);
        if (graphs[i])
            MUST(cuGraphExecDestroy, (graphs[i]));
        MUST(cuStreamDestroy, (products[i].problem.stream));
        product_free(&products[i]);
    }
    return right;
}

static bool few_sms(bool on_gpu)
{
    int k = on_gpu ? 8192 : 512;
    return ALL_RUN({64, 512, k, .config = "max_sms = 7", .workspace = true},
                   {64, 512, k, .config = "max_sms = 1"});
}

static bool odd_clusters(bool on_gpu)
{
    const char *config =
        "mma_shape = 64x64x16\nblock_tile_shape = 128x64x64\nswapAB = false\ncluster_shape = 2x1x1";
    int k = on_gpu ? 256 : 64;
    return ALL_RUN({5 * 128, 3 * 64, k, .config = config},
                   {(on_gpu ? 5 : 1) * 128, 3 * 64, k, .batch = 3, .config = config});
}

const FailureKind failure_kinds[] = {
    {"calls that differ in one stride, alignment, type or term each get their kernel",
     complete_key},
    {"a kernel keeps nothing of its last call's addresses or strides", moving_tensors},
    {"a shape first seen during a capture replays on new data", first_use_in_capture},
    {"a graph outlives a larger split-K and a rewrite of its weights", moved_memory},
    {"any number of batches runs, also with one B for all", many_batches},
    {"any element-aligned pointer or stride runs", any_alignment},
    {"strides are honoured, and ignored for a side of length 1", strides},
    {"empty work succeeds on null pointers, and K = 0 gives zeros or the bias", empty_work},
    {"a thread with no context can launch, and is left with none", new_thread},
    {"a second context gets its own kernels, and a stream keeps to its own", second_context},
    {"concurrent split-K calls share nothing", no_shared_state},
    {"a limit on the SMs keeps results right", few_sms},
    {"a cluster of 2 covers an odd number of tiles", odd_clusters},
};
const int failure_kind_count = COUNT_OF(failure_kinds);
