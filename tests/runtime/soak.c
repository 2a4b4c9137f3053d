/*
 * Each thread runs chains in which a kernel reads the one before's output, as activations or as
 * weights. A chain's input alternates, so a kernel that reads too early changes the last output.
 */
#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

#include "src/base/math.h"
#include "tests/runtime/kinds.h"
#include "tests/tap.h"

enum { LINKS = 4, INPUTS = 2, CHAINS = 3, MAX_THREADS = 8 };

/* Adds to `wrong` for each 32-bit word that differs. */
static const char compare_ptx[] =
    ".version 7.0\n.target sm_80\n.address_size 64\n"
    ".visible .entry compare(.param .u64 x, .param .u64 y, .param .u64 bytes, .param .u64 wrong)\n"
    "{\n"
    "    .reg .u64 %x, %y, %bytes, %wrong, %at, %address;\n"
    "    .reg .u32 %thread, %got, %want;\n"
    "    .reg .pred %p;\n"
    "    ld.param.u64 %x, [x];\n"
    "    ld.param.u64 %y, [y];\n"
    "    ld.param.u64 %bytes, [bytes];\n"
    "    ld.param.u64 %wrong, [wrong];\n"
    "    mov.u32 %thread, %tid.x;\n"
    "    mul.wide.u32 %at, %thread, 4;\n"
    "next:\n"
    "    setp.ge.u64 %p, %at, %bytes;\n"
    "    @%p ret;\n"
    "    add.u64 %address, %x, %at;\n"
    "    ld.global.u32 %got, [%address];\n"
    "    add.u64 %address, %y, %at;\n"
    "    ld.global.u32 %want, [%address];\n"
    "    setp.ne.u32 %p, %got, %want;\n"
    "    @%p red.global.add.u32 [%wrong], 1;\n"
    "    add.u64 %at, %at, 4096;\n"
    "    bra next;\n"
    "}\n";

typedef struct {
    Product links[LINKS];
    const void *inputs[INPUTS];
    void *expected[INPUTS];
    uint64_t output_bytes;
} Chain;

typedef struct {
    Chain chains[CHAINS];
    CUcontext context;
    CUstream stream;
    CUfunction compare;
    void *wrong;
    int launches;
    bool failed;
} Lane;

static bool run_chain(Chain *chain, int input, bool step_by_step)
{
    chain->links[0].problem.a.data = chain->inputs[input];
    for (Product *link = chain->links; link < chain->links + LINKS; link++) {
        if (!product_launch(link))
            return false;
        if (step_by_step)
            MUST(cuCtxSynchronize, ());
    }
    return true;
}

/* x -> [m, wide] -> [m, narrow], which is the third link's weights -> [16, m] -> [16, narrow] */
static void chain_init(Chain *chain, int m, int narrow, int wide, CUstream stream)
{
    const Recipe recipes[LINKS] = {
        {m, wide, narrow, .alpha = 0.125F, .bias = true},
        {m, narrow, wide, .alpha = 0.125F, .workspace = true},
        {16, m, narrow, .alpha = 0.125F},
        {16, narrow, m, .alpha = 0.125F},
    };
    for (int i = 0; i < LINKS; i++) {
        chain->links[i] = product_new(recipes[i]);
        chain->links[i].problem.stream = stream;
        product_fill(&chain->links[i], i + 1);
    }
    chain->inputs[0] = chain->links[0].a.tensor.data;
    chain->inputs[1] = chain->links[1].a.tensor.data;
    chain->links[1].problem.a = chain->links[0].problem.c;
    chain->links[2].problem.b = chain->links[1].problem.c;
    chain->links[3].problem.a = chain->links[2].problem.c;
    chain->output_bytes = 2ULL * 16 * narrow;
    for (int input = 0; input < INPUTS; input++) {
        if (!run_chain(chain, input, true))
            bail_out("a chain cannot run");
        chain->expected[input] = rig_alloc(chain->output_bytes);
        MUST(cuMemcpyDtoD, ((uintptr_t)chain->expected[input], (uintptr_t)chain->links[3].c.base,
                            chain->output_bytes));
        MUST(cuCtxSynchronize, ());
    }
}

static void compare(Lane *lane, Chain *chain, int input)
{
    rig_launch(lane->compare, 1024, lane->stream,
               (void *[]){&chain->links[LINKS - 1].c.base, &chain->expected[input],
                          &chain->output_bytes, &lane->wrong});
}

static unsigned take_wrong_count(const Lane *lane)
{
    unsigned count = 0;
    MUST(cuCtxSynchronize, ());
    MUST(cuMemcpyDtoH, (&count, (uintptr_t)lane->wrong, sizeof count));
    MUST(cuMemsetD8, ((uintptr_t)lane->wrong, 0, sizeof count));
    MUST(cuCtxSynchronize, ());
    return count;
}

static void lane_init(Lane *lane, int index, CUfunction function, bool on_gpu)
{
    static const int rows[] = {8, 24, 64, 136, 16, 520};
    *lane = (Lane){.context = rig_current_context(),
                   .stream = rig_stream(),
                   .compare = function,
                   .wrong = rig_alloc(sizeof(unsigned))};
    MUST(cuMemsetD8, ((uintptr_t)lane->wrong, 0, sizeof(unsigned)));
    for (int i = 0; i < CHAINS; i++) {
        int m = rows[(index + 2 * i) % COUNT_OF(rows)];
        Chain *chain = &lane->chains[i];
        chain_init(chain, on_gpu ? m : 8, on_gpu ? 512 : 64, on_gpu ? 2048 : 64, lane->stream);
        compare(lane, chain, 0);
        if (take_wrong_count(lane) < chain->output_bytes / 8)
            bail_out("the comparison cannot tell a chain's two inputs apart");
    }
}

static void lane_free(Lane *lane)
{
    for (Chain *chain = lane->chains; chain < lane->chains + CHAINS; chain++) {
        for (int i = 0; i < LINKS; i++)
            product_free(&chain->links[i]);
        for (int i = 0; i < INPUTS; i++)
            rig_free(chain->expected[i]);
    }
    rig_free(lane->wrong);
    MUST(cuStreamDestroy, (lane->stream));
}

static void *run_lane(void *argument)
{
    Lane *lane = argument;
    MUST(cuCtxSetCurrent, (lane->context));
    for (int i = 0; i * LINKS < lane->launches && !lane->failed; i++) {
        Chain *chain = &lane->chains[i % CHAINS];
        int input = i / CHAINS % INPUTS;
        lane->failed = !run_chain(chain, input, false);
        compare(lane, chain, input);
    }
    return NULL;
}

static bool run_lanes(Lane *lanes, int count, int launches)
{
    pthread_t threads[MAX_THREADS];
    for (int i = 0; i < count; i++) {
        lanes[i].launches = CEIL_DIV(launches, count);
        if (pthread_create(&threads[i], NULL, run_lane, &lanes[i]))
            bail_out("no thread");
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    bool same = true;
    for (int i = 0; i < count; i++) {
        unsigned wrong = take_wrong_count(&lanes[i]);
        if (wrong)
            diag("thread %d: %u words differed", i, wrong);
        same &= !lanes[i].failed && !wrong;
    }
    return same;
}

typedef struct {
    long long host, device;
} Usage;

static Usage memory_in_use(void)
{
    size_t available = 0, total = 0;
    MUST(cuMemGetInfo, (&available, &total));
    struct mallinfo2 heap = mallinfo2();
    return (Usage){(long long)(heap.uordblks + heap.hblkhd), (long long)(total - available)};
}

bool soak(int threads, int launches, bool on_gpu)
{
    static Lane lanes[MAX_THREADS];
    CUmodule module = NULL;
    CUfunction function = rig_function(compare_ptx, "compare", &module);
    for (int i = 0; i < threads; i++)
        lane_init(&lanes[i], i, function, on_gpu);

    /* The driver's queues grow to their full size at first. */
    bool same = run_lanes(lanes, threads, launches / 10);
    Usage before = memory_in_use();
    same &= run_lanes(lanes, threads, launches);
    Usage after = memory_in_use();
    diag("over %d launches, the heap grew by %lld bytes and device memory by %lld", launches,
         after.host - before.host, after.device - before.device);

    for (int i = 0; i < threads; i++)
        lane_free(&lanes[i]);
    MUST(cuModuleUnload, (module));
    return same && after.host - before.host < 1 << 20 && after.device <= before.device;
}
