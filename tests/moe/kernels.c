/* The row-wise kernel, the MLP block, the MoE layer and FlatmmSn against the reference. */
#include <math.h>

#include "src/base/hash.h"
#include "tests/check/kernels.h"

#define ROWWISE "kind=rowwise "
#define MLP "kind=mlp "
#define MOE "kind=moe num_experts=6 top_k=3 "
#define FLATMM "kind=flatmm_sn num_experts=3 top_k=2 "

enum { AWKWARD = ARRANGE_PADDED | ARRANGE_UNEVEN | ARRANGE_IN_PLACE };

typedef struct {
    const char *name, *words;
    Case spec;
} Example;

static const Example examples[] = {
    {"Llama's norm", ROWWISE "use_norm=1", {5, .k = 4096}},
    {"Gemma's norm, on odd rows", ROWWISE "use_norm=1 norm_offset=1 a_type=f16", {3, .k = 1001}},
    {"many short rows", ROWWISE "use_norm=1 scaling=row", {301, .k = 72}},
    {"a row too long to hold", ROWWISE "use_norm=1 scaling=row", {3, .k = 40000}},
    {"rows of no values", ROWWISE "use_norm=1 scaling=row", {3, .k = 0}},
    {"a given scale", ROWWISE "scaling=tensor c_type=e5m2", {4, 0, 300, .arrangement = AWKWARD}},
    {"a partial last block",
     ROWWISE "scaling=block128",
     {300, 0, 200, .arrangement = ARRANGE_TRANSPOSED_SCALES}},
    {"tiles of scales", ROWWISE "scaling=mxfp8 scale_layout=tiled use_norm=1", {130, .k = 200}},
    {"mxfp4", ROWWISE "scaling=mxfp4", {5, 0, 2090, .arrangement = AWKWARD}},
    {"nvfp4", ROWWISE "scaling=nvfp4 scale_layout=tiled", {5, .k = 330}},

    {"a whole block", MLP "use_norm=1 use_residual=1 gate_up_layout=halves", {16, 384, .k = 256}},
    {"the norm inside the first product, for several tiles in turn",
     MLP "use_norm=1 norm_offset=1 use_residual=1 max_sms=2",
     {13, 200, 1000, .arrangement = ARRANGE_IN_PLACE}},
    {"a ragged block", MLP "use_bias=1 epilogue=geglu_tanh", {67, 75, 91, .arrangement = AWKWARD}},
    {"a block in FP8", MLP "scaling=row use_norm=1", {9, 144, 272, .inputs = INPUTS_INTEGERS}},

    {"one token", MOE "gate_up_layout=halves", {1, 128, .k = 256}},
    {"no tokens", MOE, {0, 64, .k = 64}},
    {"empty experts and skipped ids", MOE "use_residual=1", {40, 72, 136, .arrangement = AWKWARD}},
    {"gathered by the loads", MOE "gather_in_loads=1", {70, 72, 136, .arrangement = AWKWARD}},
    {"gathered by a copy", MOE "gather_in_loads=0", {70, 72, 136, .arrangement = AWKWARD}},
    {"one expert gets all", MOE, {100, 40, 72, .arrangement = ARRANGE_ONE_EXPERT}},
    {"512 experts", "kind=moe num_experts=512 top_k=16", {3, 16, 32, .arrangement = AWKWARD}},
    {"one pick", "kind=moe num_experts=2 top_k=1 use_norm=1", {33, 37, .k = 45}},
    {"more keys than threads", MOE, {1500, 8, 8, .arrangement = ARRANGE_UNEVEN}},
    {"an expert map, and 64-bit ids",
     MOE "use_expert_map=1 id_type=i64 topk_weight_type=bf16",
     {50, 64, 64, .arrangement = AWKWARD}},
    {"gpt-oss's experts",
     MOE "epilogue=swiglu_clamped swiglu_limit=1 use_bias=1 transpose_b=0",
     {9, 72, .k = 72}},
    {"FP8 block scales",
     MOE "scaling=block128",
     {9, 144, 272, .inputs = INPUTS_INTEGERS, .arrangement = AWKWARD}},
    {"FP4 experts", MOE "scaling=mxfp4", {9, 96, .k = 160}},
    {"atomics", MOE "atomics=1 use_bias=1 use_residual=1", {90, 72, 136, .arrangement = AWKWARD}},

    {"whole slices", FLATMM, {20, 256, .k = 1024}},
    {"runs of steps", FLATMM "max_sms=2", {50, 300, 600, .arrangement = AWKWARD}},
    {"slices added by atomics", FLATMM "atomics=1", {50, 300, 600, .arrangement = AWKWARD}},
    {"a block of another size",
     FLATMM "Block_M=8 Block_N=64 Block_K=128 a_type=f16",
     {9, 75, .k = 301}},
    {"nothing to add", FLATMM, {9, 64, .k = 0}},
};

/* Sizes of real models, which would take the simulator too long. */
static const Example large_examples[] = {
    {"Qwen3-0.6B's block", MLP "use_norm=1 use_residual=1", {16, 3072, .k = 1024}},
    {"4,096 tokens", "kind=moe num_experts=128 top_k=8", {4096, 256, 512, .arrangement = AWKWARD}},
    {"elastic tiles", "kind=moe num_experts=8 top_k=2", {2100, 1024, 1024, .arrangement = AWKWARD}},
    {"a million picks", "kind=moe num_experts=64 top_k=16", {65536, 16, .k = 16}},
    {"many runs", "kind=flatmm_sn num_experts=16 top_k=4", {512, 2048, .k = 768}},
};

static bool target_has(const char *words)
{
    const TargetInfo *info = target_info(target);
    Config config = config_of(words);
    if (scaling_preset(config.scaling)->a.type == TYPE_E2M1)
        return info->family == FAMILY_SM100;
    if (config.kind == KIND_FLATMM_SN)
        return info->family != FAMILY_SM80;
    if (config.atomics)
        return info->capability >= 90;
    return !config.scaling || info->capability >= 89;
}

static void test_examples(const Example *list, int count)
{
    for (int i = 0; i < count; i++)
        if (target_has(list[i].words))
            expect_right(list[i].name, list[i].words, list[i].spec);
}

typedef struct {
    Subject subject;
    Trial trial;
    Error err;
} Bench;

static void set_up(Bench *b, const char *words, Case spec)
{
    spec.batch = 1;
    b->subject = subject_of(words, true);
    must(subject_open(&b->subject, &b->err), &b->err);
    must(subject_prepare(&b->subject, &spec, &b->trial, &b->err), &b->err);
}

static void tear_down(Bench *b)
{
    trial_free(&b->trial);
    subject_close(&b->subject);
}

/* Sets one element on the device, and returns what it was. */
static double poke(Bench *b, Tensor tensor, int64_t row, int64_t column, double value)
{
    double old = array_get(&b->trial.arrays[tensor], 0, row, column);
    array_set(&b->trial.arrays[tensor], 0, row, column, value);
    must(trial_update(&b->trial, tensor, &b->err), &b->err);
    return old;
}

static void test_every_input(const char *name, const char *words, DataType type)
{
    Bench b;
    set_up(&b, words, (Case){256, .k = 256});
    for (int code = 0; code < 1 << 16; code++)
        array_set(&b.trial.arrays[TENSOR_A], 0, code / 256, code % 256, number_decode(type, code));
    must(trial_update(&b.trial, TENSOR_A, &b.err), &b.err);
    report(trial_passes(&b.subject, &b.trial), name);
    tear_down(&b);
}

/* The device sees one element of an input doubled and raised by one; the reference does not. */
static void test_check_notices(const char *name, const char *words, Tensor tensor)
{
    Bench b;
    Verdict verdict;
    set_up(&b, words, (Case){12, 128, .k = 128});
    Array *array = &b.trial.arrays[tensor];
    double honest = poke(&b, tensor, 0, 0, 2 * array_get(array, 0, 0, 0) + 1);
    array_set(array, 0, 0, 0, honest);
    must(trial_run(&b.trial, NULL, &verdict, &b.err), &b.err);
    report(verdict.flaws[FLAW_WRONG].count > 0, name);
    tear_down(&b);
}

/* The reference has no meaning for these, so only the bytes around the output are judged. */
static void test_wild_offsets(const char *name, const char *words)
{
    Bench b;
    Verdict verdict;
    set_up(&b, words, (Case){20, 72, .k = 136});
    const double offsets[] = {INT32_MAX, -5, 7};
    Array *array = &b.trial.arrays[TENSOR_OFFSETS];
    for (int i = 0; i < COUNT_OF(offsets); i++)
        poke(&b, TENSOR_OFFSETS, 0, i, offsets[i]);
    for (int i = 0; i < COUNT_OF(offsets); i++)
        array_set(array, 0, 0, i, 0);
    must(trial_run(&b.trial, NULL, &verdict, &b.err), &b.err);
    report(!verdict.flaws[FLAW_STRAY].count && !verdict.flaws[FLAW_UNWRITTEN].count, name);
    tear_down(&b);
}

/* Ids out of range, repeated ids, and the weights that a row of NaN logits leaves. */
static void test_bad_routing(const char *name, const char *words)
{
    enum { NAN_ROW = 2 };
    static const int ids[][3] = {{-1, 2, 6}, {4, 4, 4}, {0, 2, 4}, {INT32_MIN, INT32_MAX, 6}};
    Bench b;
    set_up(&b, words, (Case){COUNT_OF(ids), 72, .k = 136});
    for (int pick = 0; pick < 3; pick++) {
        for (int row = 0; row < COUNT_OF(ids); row++)
            poke(&b, TENSOR_TOPK_IDS, row, pick, ids[row][pick]);
        poke(&b, TENSOR_TOPK_WEIGHTS, NAN_ROW, pick, NAN);
    }
    bool right = trial_passes(&b.subject, &b.trial);
    for (int row = 0; row < COUNT_OF(ids); row++)
        right &= !isnan(array_get(&b.trial.arrays[TENSOR_C], 0, row, 0)) == (row != NAN_ROW);
    report(right, name);
    tear_down(&b);
}

/* Whatever the reference allows, zeros stay zeros and nothing finite becomes infinite or NaN. */
static void test_extreme_rows(const char *name, const char *words)
{
    enum { ZERO, TINY, LARGE, ROWS, COLUMNS = 256 };
    static const double values[ROWS] = {[TINY] = 1e-38, [LARGE] = 3e38};
    Bench b;
    set_up(&b, words, (Case){ROWS, .k = COLUMNS});
    for (int i = 0; i < ROWS * COLUMNS; i++)
        array_set(&b.trial.arrays[TENSOR_A], 0, i / COLUMNS, i % COLUMNS, values[i / COLUMNS]);
    must(trial_update(&b.trial, TENSOR_A, &b.err), &b.err);
    bool right = trial_passes(&b.subject, &b.trial);
    const Array *c = &b.trial.arrays[TENSOR_C], *scales = &b.trial.arrays[TENSOR_SCALE_C];
    for (int i = 0; i < COLUMNS; i++)
        right &= array_get(c, 0, ZERO, i) == 0 && isfinite(array_get(c, 0, TINY, i)) &&
                 isfinite(array_get(c, 0, LARGE, i)) &&
                 array_get(c, 0, LARGE, i) >= number_max(c->type) / 2;
    for (int row = 0; row < scales->rows; row++)
        right &= isfinite(array_get(scales, 0, row, 0)) != 0;
    report(right, name);
    tear_down(&b);
}

static void test_quantizer_edges(void)
{
    static const char *const formats[] = {ROWWISE "scaling=tensor",   ROWWISE "scaling=row",
                                          ROWWISE "scaling=block128", ROWWISE "scaling=mxfp8",
                                          ROWWISE "scaling=mxfp4",    ROWWISE "scaling=nvfp4"};
    for (int i = 0; i < COUNT_OF(formats); i++) {
        char name[80];
        snprintf(name, sizeof name, "rows of 0, 1e-38 and 3e38 with %s", formats[i]);
        if (target_has(formats[i]))
            test_extreme_rows(name, formats[i]);
    }
}

/* f16 keeps more bits than bf16, so it shows more changes in the order of a sum. */
static void test_repeated_sums(void)
{
    Bench b;
    set_up(&b, MOE "a_type=f16", (Case){90, 72, .k = 136});
    const Array *c = &b.trial.arrays[TENSOR_C];
    bool same = trial_passes(&b.subject, &b.trial);
    uint64_t first = hash_bytes(c->memory, c->bytes, 0);
    for (uint64_t seed = 1; seed <= (on_gpu() ? 50 : 2); seed++) {
        Trial other; /* preparing it gives the simulator's warps another order */
        must(subject_prepare(&b.subject, &(Case){1, 8, 8, 1, .seed = seed}, &other, &b.err),
             &b.err);
        trial_free(&other);
        same &= trial_passes(&b.subject, &b.trial) && hash_bytes(c->memory, c->bytes, 0) == first;
    }
    report(same, "a token's sum has the same bits on every run");
    tear_down(&b);
}

static void test_kinds(void)
{
    test_examples(examples, COUNT_OF(examples));
    if (on_gpu())
        test_examples(large_examples, COUNT_OF(large_examples));
    test_quantizer_edges();
    test_repeated_sums();
    test_bad_routing("bad ids are skipped, and a NaN weight stays in its row", MOE);
    if (target_has("scaling=row")) {
        test_every_input("every bf16 to e4m3", ROWWISE "c_type=e4m3", TYPE_BF16);
        test_every_input("every f16 to e5m2", ROWWISE "a_type=f16 c_type=e5m2", TYPE_F16);
    }
    if (target_has(FLATMM)) {
        test_wild_offsets("offsets that go backwards", FLATMM);
        test_wild_offsets("the same with atomics", FLATMM "atomics=1");
    }
    if (target != TARGET_SM90A)
        return;
    test_check_notices("check notices a norm's weight", ROWWISE "use_norm=1", TENSOR_NORM_WEIGHT);
    test_check_notices("check notices one gate's bias", MLP "use_bias=1", TENSOR_BIAS);
    test_check_notices("check notices one id", MOE, TENSOR_TOPK_IDS);
    test_check_notices("check notices one block's scale", MOE "scaling=block128", TENSOR_SCALE_B2);
    test_check_notices("check notices one row's weight", FLATMM "atomics=1", TENSOR_TOPK_WEIGHTS);
}

int main(int argc, char **argv)
{
    return test_each_target(argc, argv, test_kinds);
}
