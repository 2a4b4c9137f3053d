/* The kinds of failure at full size on a GPU, those that only silicon shows, and the soak. */
#include "src/runtime/kernel.h"
#include "tests/runtime/kinds.h"
#include "tests/tap.h"

/* Lets its dependents start, sleeps, and only then copies `bytes`. */
static const char late_copy_ptx[] =
    ".version 7.8\n.target sm_90\n.address_size 64\n"
    ".visible .entry late_copy(.param .u64 to, .param .u64 from, .param .u64 bytes,\n"
    "                          .param .u64 nanoseconds)\n"
    "{\n"
    "    .reg .u64 %to, %from, %at, %now, %end, %address;\n"
    "    .reg .u32 %word;\n"
    "    .reg .pred %p;\n"
    "    griddepcontrol.launch_dependents;\n"
    "    ld.param.u64 %to, [to];\n"
    "    ld.param.u64 %from, [from];\n"
    "    ld.param.u64 %at, [bytes];\n"
    "    ld.param.u64 %end, [nanoseconds];\n"
    "    mov.u64 %now, %globaltimer;\n"
    "    add.u64 %end, %end, %now;\n"
    "sleep:\n"
    "    mov.u64 %now, %globaltimer;\n"
    "    setp.lt.u64 %p, %now, %end;\n"
    "    @%p bra sleep;\n"
    "copy:\n"
    "    setp.eq.u64 %p, %at, 0;\n"
    "    @%p ret;\n"
    "    sub.u64 %at, %at, 4;\n"
    "    add.u64 %address, %from, %at;\n"
    "    ld.global.u32 %word, [%address];\n"
    "    add.u64 %address, %to, %at;\n"
    "    st.global.u32 [%address], %word;\n"
    "    bra copy;\n"
    "}\n";

static CUfunction late_copy;

static void copy_late(void *to, void *from, uint64_t bytes, uint64_t nanoseconds, CUstream stream)
{
    rig_launch(late_copy, 1, stream, (void *[]){&to, &from, &bytes, &nanoseconds});
}

static bool warm_call_never_waits(void)
{
    CUstream busy = rig_stream();
    Product product = product_new((Recipe){.m = 200, .n = 1024, .k = 512});
    product.problem.stream = rig_stream();
    bool warm = !sm100emit_warm_up(NULL, &product.problem, 1, NULL);
    copy_late(NULL, NULL, 0, 1000000000, busy);
    bool launched = product_launch(&product);
    MUST(cuStreamSynchronize, (product.problem.stream));
    bool overtook = rig_driver->cuStreamQuery(busy) == CUDA_ERROR_NOT_READY;
    bool right = product_is_right(&product);
    product_free(&product);
    return warm && launched && overtook && right;
}

/* The producer overwrites zeros in A or B long after the product was allowed to start. */
static bool waits_for_its_producer(int m, bool weights)
{
    Recipe recipe = {.m = m, .n = 64, .k = 256};
    Product product = product_new(recipe), source = product_new(recipe);
    product.problem.stream = rig_stream();
    bool right = product_runs(&product);
    void *late = weights ? product.b.base : product.a.base;
    uint64_t bytes = 2ULL * recipe.k * (weights ? recipe.n : m);
    MUST(cuMemsetD8Async, ((uintptr_t)late, 0, bytes, product.problem.stream));
    copy_late(late, weights ? source.b.base : source.a.base, bytes, 200000, product.problem.stream);
    right &= product_runs(&product);
    product_free(&product);
    product_free(&source);
    return right;
}

/* One group of all the rows is a plain product. With the stale offset, no row would be written. */
static bool waits_for_its_offsets(int32_t m)
{
    Product product = product_new((Recipe){m, 64, 256, .config = "kind=grouped\nnum_experts=1"});
    void *offsets = rig_alloc(sizeof m), *source = rig_alloc(sizeof m);
    MUST(cuMemcpyHtoD, ((uintptr_t)source, &m, sizeof m));
    MUST(cuMemsetD8, ((uintptr_t)offsets, 0, sizeof m));
    MUST(cuCtxSynchronize, ());
    product.problem.offsets.data = offsets;
    product.problem.stream = rig_stream();
    bool right = product_launch(&product); /* so that the next call does not wait for a load */
    copy_late(offsets, source, sizeof m, 2000000, product.problem.stream);
    right &= product_runs(&product);
    rig_free(offsets);
    rig_free(source);
    product_free(&product);
    return right;
}

CUresult cuDeviceGetDevResource(CUdevice, CUdevResource *, CUdevResourceType);
CUresult cuDevSmResourceSplitByCount(CUdevResource *, unsigned *, const CUdevResource *,
                                     CUdevResource *, unsigned, unsigned);
CUresult cuDevResourceGenerateDesc(void **, CUdevResource *, unsigned);
CUresult cuGreenCtxCreate(void **, void *, CUdevice, unsigned);
CUresult cuGreenCtxStreamCreate(CUstream *, void *, unsigned, int);
#define MUST_EXTRA(name, arguments) rig_must(RIG_SYMBOL(name) arguments, #name) // NOLINT

static CUstream green_stream(unsigned sm_count)
{
    enum { GREEN_DEFAULT_STREAM = 1 };
    CUdevResource all = {0}, share = {0};
    unsigned groups = 1;
    void *description = NULL, *green = NULL;
    CUstream stream = NULL;
    MUST_EXTRA(cuDeviceGetDevResource, (0, &all, CU_DEV_RESOURCE_TYPE_SM));
    MUST_EXTRA(cuDevSmResourceSplitByCount, (&share, &groups, &all, NULL, 0, sm_count));
    MUST_EXTRA(cuDevResourceGenerateDesc, (&description, &share, 1));
    MUST_EXTRA(cuGreenCtxCreate, (&green, description, 0, GREEN_DEFAULT_STREAM));
    MUST_EXTRA(cuGreenCtxStreamCreate, (&stream, green, CU_STREAM_NON_BLOCKING, 0));
    return stream;
}

static void test_green_context(void)
{
    if (!RIG_SYMBOL(cuGreenCtxStreamCreate)) {
        skip("the driver has no green contexts");
        return;
    }
    CUstream stream = green_stream(16);
    Context context;
    Card card = {0};
    Error err = {0};
    if (context_find(rig_driver, stream, NULL, &context, &err) ||
        card_describe(&context, &card, &err))
        diag("%s", err.message);
    is_int(card.device.sm_count, 16, "a green context's SMs are counted");
    const Recipe recipes[] = {{64, 512, 8192, .workspace = true}, {1024, 1024, 128, .bias = true}};
    for (int i = 0; i < 2; i++) {
        Product product = product_new(recipes[i]);
        product.problem.stream = stream;
        bool launched = product_launch(&product);
        MUST(cuStreamSynchronize, (stream));
        ok(launched && product_is_right(&product), "M = %d runs on them", recipes[i].m);
        product_free(&product);
    }
}

int main(void)
{
    Error err;
    if (rig_open(DRIVER_CUDA, &err)) {
        printf("1..0 # SKIP %s\n", err.message);
        return 0;
    }
    if (rig_card.capability < 90) {
        puts("1..0 # SKIP these tests need clusters and dependent launch");
        return 0;
    }
    diag("%s, %d SMs", rig_card.name, rig_card.device.sm_count);
    for (int i = 0; i < failure_kind_count; i++)
        ok(failure_kinds[i].holds(true), "%s", failure_kinds[i].promise);

    CUmodule module = NULL;
    late_copy = rig_function(late_copy_ptx, "late_copy", &module);
    ok(warm_call_never_waits(), "a warm call finishes while another stream's kernel holds an SM");
    ok(waits_for_its_producer(4, false) && waits_for_its_producer(4, true) &&
           waits_for_its_producer(300, false) && waits_for_its_producer(300, true),
       "a kernel waits for a producer that signals early and writes late");
    ok(waits_for_its_offsets(4) && waits_for_its_offsets(300), "and for offsets written late");
    ok(soak(8, 1000000, true), "a million launches on 8 threads give the same bits in flat memory");
    test_green_context();
    return done_testing();
}
