#include "src/bench/verify.h"

#include <math.h>

#include "src/base/math.h"
#include "src/base/text.h"
#include "src/bench/race.h"
#include "src/check/random.h"

enum { MAX_LINKS = 2, LINK_ALIGNMENT = 256, SAMPLES = 1024 };

/* Of the root mean square. Another product is off by about 1.4, and rounding by under 0.01. */
static const double peer_tolerance = 0.05;

typedef struct {
    BenchInputs *workload;
    const sm100emit_kernel *kernel;
    CUdeviceptr links[MAX_LINKS]; /* each is written as a call's c, and read as the next one's a */
    int link_count;
} Chain;

static Status judge(Trial *trial, const char *what, Error *err)
{
    Verdict verdict;
    TRY(trial_judge(trial, &verdict, err));
    if (verdict_passed(&verdict))
        return SM100EMIT_OK;
    Text flaws = {0};
    verdict_write(&verdict, &flaws);
    const char *first = flaws.failed ? "" : flaws.data + strspn(flaws.data, " ");
    fail(err, SM100EMIT_EINTERNAL, "%s is wrong: %.*s", what, (int)strcspn(first, "\n"), first);
    text_free(&flaws);
    return SM100EMIT_EINTERNAL;
}

static Status replay(BenchInputs *w, CUgraphExec graph, Error *err)
{
    TRY(trial_reset(&w->trial, err));
    TRY(CU(w->gpu->driver, cuGraphLaunch, (graph, w->gpu->stream), err));
    return gpu_wait(w->gpu, err);
}

static Status launch_once(BenchInputs *w, const sm100emit_kernel *kernel, Error *err)
{
    Problem problem = workload_next(w);
    TRY(trial_reset(&w->trial, err));
    return sm100emit_launch(kernel, &problem, err);
}

Status verify_graph(BenchInputs *w, const sm100emit_kernel *kernel, CUgraphExec graph, Error *err)
{
    /* The reference of a kernel that adds to its output is that of one call. */
    TRY(w->trial.in_place ? launch_once(w, kernel, err) : replay(w, graph, err));
    return judge(&w->trial, "the timed result", err);
}

static Status record_chain(void *context, Error *err)
{
    const Chain *chain = context;
    const Array *arrays = chain->workload->trial.arrays;
    for (int i = 0; i <= chain->link_count; i++) {
        Problem problem = workload_next(chain->workload);
        if (i > 0)
            problem.a.data = device_pointer(chain->links[i - 1] + arrays[TENSOR_A].offset);
        if (i < chain->link_count)
            problem.c.data =
                device_pointer(chain->links[i] + arrays[TENSOR_C].offset % LINK_ALIGNMENT);
        TRY(sm100emit_launch(chain->kernel, &problem, err));
    }
    return SM100EMIT_OK;
}

/* The links start as copies of a: that is the stale data, and fills what c is too small to. */
static Status forge_links(Chain *chain, DeviceBuffer *links, Error *err)
{
    const Gpu *gpu = chain->workload->gpu;
    const Trial *trial = &chain->workload->trial;
    size_t a_bytes = trial->arrays[TENSOR_A].bytes;
    size_t bytes = ROUND_UP(MAX(a_bytes, trial->arrays[TENSOR_C].bytes), LINK_ALIGNMENT);
    TRY(buffer_reserve(gpu, links, MAX_LINKS * bytes, err));
    for (int i = 0; i < chain->link_count; i++) {
        chain->links[i] = links->address + i * bytes;
        TRY(CU(gpu->driver, cuMemcpyDtoD, (chain->links[i], trial->buffers[TENSOR_A], a_bytes),
               err));
    }
    return SM100EMIT_OK;
}

/* The reference starts from the last link, as the calls before it left it. */
static Status judge_last_call(const Chain *chain, Error *err)
{
    Trial *trial = &chain->workload->trial;
    const Array *a = &trial->arrays[TENSOR_A];
    CUdeviceptr last = chain->links[chain->link_count - 1];
    TRY(CU(trial->driver, cuMemcpyDtoH, (a->memory, last, a->bytes), err));
    Status status = judge(trial, "the end of a chain", err);
    TRY(CU(trial->driver, cuMemcpyDtoH, (a->memory, trial->buffers[TENSOR_A], a->bytes), err));
    return status;
}

Status verify_chain(BenchInputs *w, const sm100emit_kernel *kernel, DeviceBuffer *links, Error *err)
{
    DataType type = w->trial.arrays[TENSOR_A].type;
    if (type != w->trial.arrays[TENSOR_C].type || w->trial.in_place)
        return SM100EMIT_OK;
    /* Values grow from call to call, and would leave f16's range. */
    Chain chain = {w, kernel, .link_count = type == TYPE_F16 ? 1 : MAX_LINKS};
    CUgraphExec graph = NULL;
    TRY(forge_links(&chain, links, err));
    TRY(race_capture(w->gpu, record_chain, &chain, &graph, err));
    Status status = replay(w, graph, err);
    race_release(w->gpu, &graph);
    return status ? status : judge_last_call(&chain, err);
}

/* The same elements each time. */
static Status sample_output(Trial *trial, double samples[SAMPLES], Error *err)
{
    const Array *c = &trial->arrays[TENSOR_C];
    Random random = random_stream(trial->spec.seed, 0);
    TRY(trial_download(trial, err));
    for (int i = 0; i < SAMPLES; i++) {
        int batch = random_int(&random, 0, (int)c->batches - 1);
        int row = random_int(&random, 0, (int)c->rows - 1);
        samples[i] = array_get(c, batch, row, random_int(&random, 0, (int)c->columns - 1));
    }
    return SM100EMIT_OK;
}

Status verify_agreement(BenchInputs *w, const sm100emit_kernel *kernel, const Peer *peer,
                        int algorithm, Error *err)
{
    double ours[SAMPLES], theirs[SAMPLES], difference = 0, size = 0;
    TRY(launch_once(w, kernel, err));
    TRY(sample_output(&w->trial, ours, err));
    Problem problem = workload_next(w);
    TRY(trial_reset(&w->trial, err));
    TRY(peer_launch(peer, algorithm, &problem, err));
    TRY(sample_output(&w->trial, theirs, err));
    for (int i = 0; i < SAMPLES; i++) {
        difference += (ours[i] - theirs[i]) * (ours[i] - theirs[i]);
        size += ours[i] * ours[i];
    }
    if (sqrt(difference) <= peer_tolerance * sqrt(size))
        return SM100EMIT_OK;
    return fail(err, SM100EMIT_EINTERNAL, "cuBLASLt's result differs from ours by %.0f%%",
                100 * sqrt(difference / size));
}
