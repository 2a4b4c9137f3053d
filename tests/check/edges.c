/* The problems on which GEMM libraries are known to go wrong, through the one call. */
#include "src/cli/ptxas.h"
#include "tests/check/kernels.h"

static const struct {
    const char *name, *words;
    Case spec;
} edges[] = {
    {"rows 2^30 apart in A", "", {3, 64, 64, .row_stride[TENSOR_A] = 1 << 30}},
    {"rows 2^30 apart in B", "", {64, 3, 64, .row_stride[TENSOR_B] = 1 << 30}},
    {"rows 2^30 apart in C", "", {3, 64, 64, .row_stride[TENSOR_C] = 1 << 30}},
    {"batches 2^31 apart in the residual",
     "use_residual=1",
     {1, 64, 64, 2, .row_stride[TENSOR_RESIDUAL] = INT64_C(1) << 31}},
    {"unaligned rows 2^30 apart",
     "",
     {3, 63, 63, .row_stride = {[TENSOR_A] = (1 << 30) + 1, [TENSOR_C] = (1 << 30) + 1}}},
    {"every pointer one element off",
     "alignment=2 use_bias=1",
     {9, 75, 1001, .arrangement = ARRANGE_PADDED}},
    {"a transposed A and one B for all batches",
     "transpose_a=1",
     {40, 96, 256, 3, .arrangement = ARRANGE_PADDED | ARRANGE_BROADCAST_B}},
    {"large tiles add to their own output",
     "use_residual=1 max_sms=2",
     {250, 352, 1024, .arrangement = ARRANGE_IN_PLACE}},
    {"no rows, and null pointers", "", {0, 64, .k = 64}},
    {"no columns", "", {5, 0, .k = 64}},
    {"K = 0 gives zeros", "", {5, 64, .k = 0}},
    {"K = 0 gives the epilogue of the bias", "use_bias=1 epilogue=swiglu", {5, 64, .k = 0}},
    {"small integers, exactly", "", {192, 256, 768, .inputs = INPUTS_INTEGERS}},
    {"split-K on 7 SMs", "max_sms=7 num_split_k=4", {64, 512, .k = 8192}},
    {"partial scale blocks", "a_type=e4m3 scaling=block128", {131, 200, .k = 336}},
    {"block scales that are not powers of two",
     "a_type=e4m3 scaling=block128 c_type=f32",
     {16, 256, .k = 384}},
    {"transposed scales",
     "a_type=e4m3 scaling=block128",
     {40, 96, 256, .arrangement = ARRANGE_PADDED | ARRANGE_TRANSPOSED_SCALES}},
    {"FP8 among bytes that are all NaN",
     "a_type=e4m3 scaling=row",
     {37, 144, 400, .arrangement = ARRANGE_PADDED}},
    {"one scale for the weights, and one for each token",
     "scaling=row_tensor",
     {37, 144, .k = 256}},
    {"and the other way round", "scaling=tensor_row", {37, 144, .k = 256}},
    {"fast_accum is only a permission", "scaling=block128 fast_accum=1", {16, 128, .k = 256}},
    {"a bias in blocks8", "epilogue=swiglu gate_up_layout=blocks8 use_bias=1", {5, 64, .k = 64}},
    {"q, k and v in three tensors",
     "b_part2_rows=64 b_part3_rows=64 use_bias=1",
     {300, 384, .k = 128}},
    {"a long FP8 sum", "a_type=e4m3 scaling=tensor c_type=f32", {8, 64, .k = 16384}},
};

/* The kernel of one call must not serve the next. */
static void test_cache_keys(void)
{
    Subject subject = subject_of("", true);
    Error err;
    must(subject_open(&subject, &err), &err);
    Case spec = {32, 256, 256, .batch = 1};
    bool right = passes(&subject, &spec);
    for (Tensor tensor = TENSOR_A; tensor <= TENSOR_C; tensor++) {
        for (int padding = 8; padding; padding /= 8) {
            spec.row_stride[tensor] = 256 + padding;
            right &= passes(&subject, &spec);
        }
        spec.row_stride[tensor] = 0;
    }
    subject.config.a_type = TYPE_F16;
    report(right && passes(&subject, &spec), "one shape with other strides, alignments and types");
    subject_close(&subject);
}

static void test_groups(const char *name, const char *words, const int ends[6])
{
    Subject subject = subject_of(words, true);
    subject.config.kind = KIND_GROUPED;
    subject.config.num_experts = 6;
    Case spec = {ends[5] + 3, 192, 128, .batch = 1};
    Trial trial;
    Error err;
    must(subject_open(&subject, &err), &err);
    must(subject_prepare(&subject, &spec, &trial, &err), &err);
    for (int expert = 0; expert < 6; expert++)
        array_set(&trial.arrays[TENSOR_OFFSETS], 0, 0, expert, ends[expert]);
    must(trial_update(&trial, TENSOR_OFFSETS, &err), &err);
    report(trial_passes(&subject, &trial), name);
    trial_free(&trial);
    subject_close(&subject);
}

static void test_odd_clusters(void)
{
    const char *pairs = target == TARGET_SM90A
                            ? "mma_shape=64x64x16 cluster_shape=2x1x1"
                            : "mma_shape=128x64x16 cluster_shape=2x1x1 cta_group=1";
    expect_right("clusters of 2 on 5 by 3 tiles", pairs, (Case){640, 192, .k = 128});
    test_groups("three such groups", pairs, (const int[]){640, 640, 1280, 1280, 1920, 1920});
}

/* The driver's compiler gets the same problem above. The simulator reads no cubin. */
static void test_ptxas(const char *name, const char *words)
{
    Subject subject = subject_of(words, false);
    char *ptx = NULL;
    Text cubin = {0};
    Error err;
    must(subject_open(&subject, &err), &err);
    must(sm100emit_plan_ptx(subject.plan, &ptx, &err), &err);
    Status status = ptxas_assemble(ptx, &cubin, &err);
    if (status == SM100EMIT_EMISSING) {
        skip(err.message);
    } else {
        must(status, &err);
        sm100emit_kernel_free(subject.kernel);
        must(sm100emit_kernel_load(subject.plan, cubin.data, &subject.kernel, &err), &err);
        report(passes(&subject, &(Case){192, 256, 768, 1, .inputs = INPUTS_INTEGERS}), name);
    }
    text_free(&cubin);
    free(ptx);
    subject_close(&subject);
}

static void test_edges(void)
{
    const TargetInfo *info = target_info(target);
    for (int i = 0; i < COUNT_OF(edges); i++)
        if (info->capability >= 89 || config_of(edges[i].words).scaling == SCALING_NONE)
            expect_right(edges[i].name, edges[i].words, edges[i].spec);
    test_cache_keys();
    test_groups("groups without rows, and zeros after the last", "use_bias=1 index_type=i64",
                (const int[]){0, 7, 7, 7, 137, 137});
    test_groups("no group has a row", "", (const int[6]){0});
    if (info->family != FAMILY_SM80)
        test_odd_clusters();
    if (info->family == FAMILY_SM100)
        expect_right("tiled scales whose padding along K is NaN",
                     "scaling=mxfp8 scale_layout=tiled", (Case){128, 256, .k = 160});
    if (on_gpu())
        test_ptxas("small integers, exactly, through ptxas", "M=192 N=256 K=768");
}

int main(int argc, char **argv)
{
    return test_each_target(argc, argv, test_edges);
}
