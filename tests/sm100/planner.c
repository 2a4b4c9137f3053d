/* What the SM100 planner derives, chooses and refuses. */
#include "src/base/math.h"
#include "tests/plan/planned.h"

static Plan plan;
static const Config *const chosen = &plan.config;

static void test_derived_fields(void)
{
    static const struct {
        const char *words;
        int stages;
        Shape step;
    } cases[] = {
        {"mma_shape=256x256x16", 6, {128, 64, 1}},
        {"mma_shape=256x256x16 register_swiglu=true", 6, {128, 64, 1}},
        {"mma_shape=256x256x16 register_swiglu=false", 5, {128, 64, 1}},
        {"mma_shape=256x128x16 register_swiglu=true", 8, {128, 64, 1}},
        {"mma_shape=256x128x16 register_swiglu=false", 7, {128, 64, 1}},
        {"mma_shape=256x128x16 k_group_size=3", 6, {128, 64, 1}},
        {"mma_shape=256x128x16 swapAB=true", 8, {32, 128, 1}},
        {"mma_shape=128x96x16", 15, {128, 16, 1}},
        {"mma_shape=64x40x16", 17, {64, 8, 1}},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        bool planned = !plan_words(&plan, "%s", cases[i].words);
        is_int(planned ? chosen->num_pipeline_stages : 0, cases[i].stages, "%s: stages",
               cases[i].words);
        ok(!memcmp(&chosen->output_tile_shape, &cases[i].step, sizeof(Shape)),
           "%s: output_tile_shape", cases[i].words);
    }
}

static void test_refusals(void)
{
    static const Refusal cases[] = {
        {"mma_shape=256x120x16", "mma_shape:", "16 when cta_group is 2; try 112 or 128"},
        {"mma_shape=256x128x16 cta_group=1", "mma_shape:", "try 64 or 128"},
        {"mma_shape=256x128x32", "mma_shape:", "try 256x128x16"},
        {"mma_shape=128x24x32 a_type=e4m3 transpose_b=false", "mma_shape:", "try 16 or 32"},
        {"mma_shape=64x128x32 scaling=mxfp8", "mma_shape:", "try 128"},
        {"mma_shape=256x32x64 scaling=nvfp4 is_small_bn=false", "mma_shape:", "try 64"},
        {"mma_shape=256x128x16 is_small_bn=true", "is_small_bn:", "nvfp4"},
        {"mma_shape=256x128x16 block_tile_shape=128x128x64", "block_tile_shape:", "128x64x64"},
        {"mma_shape=256x128x16 cluster_shape=3x1x1", "cluster_shape:", "try 4x1x1"},
        {"mma_shape=256x256x16 num_accum_pipeline_stages=4", "num_accum", "room for 2"},
        {"mma_shape=256x256x32 scaling=mxfp8 num_accum_pipeline_stages=2", "num_accum", "scales"},
        {"mma_shape=128x256x16 cta_group=1 ctas_per_sm=3", "ctas_per_sm:", "try"},
        {"scaling=nvfp4 transpose_b=false", "transpose_b:", "[N,K]"},
        {"max_sms=8 num_clc_pipeline_stages=3", "num_clc_pipeline_stages:", "max_sms"},
        {"ping_pong=true", "ping_pong:", "sm_90a"},
    };
    are_refused("sm_100a", cases, COUNT_OF(cases));
}

/* On cta_group and swapAB, and on the tile's area within a factor of two. */
static bool agrees_with(char *row)
{
    enum { TABLE, M, N, K, BATCH, MMA, GROUP, CLUSTER, SWAP, COLUMNS_READ };
    char *column[COLUMNS_READ], *rest;
    for (int i = 0; i < COLUMNS_READ; i++)
        column[i] = strtok_r(i ? NULL : row, " ", &rest);
    if (plan_words(&plan, "M=%s N=%s K=%s epilogue=%s", column[M], column[N], column[K],
                   column[TABLE][0] == 's' ? "swiglu" : "none"))
        return false;

    long rows = strtol(column[MMA], &rest, 10), theirs = rows * strtol(rest + 1, NULL, 10);
    long ours = (long)chosen->mma_shape.m * chosen->mma_shape.n;
    return chosen->cta_group == column[GROUP][0] - '0' &&
           chosen->swap_ab == !strcmp(column[SWAP], "true") && ours <= 2 * theirs &&
           theirs <= 2 * ours;
}

static void test_agreement_with_tuned_rows(void)
{
    const char *top = getenv("top_srcdir");
    char path[4096], row[256];
    snprintf(path, sizeof path, "%s/tests/sm100/tuned_rows.txt", top ? top : ".");
    FILE *file = fopen(path, "r");
    if (!file)
        bail_out(path);
    int rows = 0, agreed = 0;
    while (fgets(row, sizeof row, file))
        if (strstr(row, "bf16 ") == row || strstr(row, "swiglu_bf16 ") == row) {
            rows++;
            agreed += agrees_with(row);
        }
    fclose(file);
    ok(rows > 0 && 3 * agreed >= 2 * rows, "the rules agree with %d of %d tuned rows", agreed,
       rows);
}

static void test_few_kernels_serve_every_m(const char *words)
{
    int changes = 0, refused = 0;
    uint64_t last = 0;
    for (int m = 1; m <= 8192; m += 1 + m / 64) {
        refused += plan_words(&plan, "%s M=%d", words, m) || chosen->pdl_level != PDL_AT_END;
        changes += plan.hash != last;
        last = plan.hash;
    }
    ok(!refused && changes <= 128, "%s: at most %d kernels, all launched dependently", words,
       changes);
}

/* The planner finds a tile round whatever else is said. */
static void test_choices_are_kept(void)
{
    static const char *const words[] = {
        "cta_group=1",
        "cluster_shape=3x1x1",
        "cluster_shape=2x4x1",
        "swapAB=true",
        "swapAB=false",
        "block_tile_shape=64x24x64",
        "k_group_size=6",
        "num_pipeline_stages=12",
        "num_accum_pipeline_stages=8",
        "num_split_k=16",
        "num_clc_pipeline_stages=0",
        "num_clc_pipeline_stages=3",
        "pdl_level=0",
        "ctas_per_sm=2",
        "max_sms=1",
        "store_path=register",
        "output_tile_shape=64x16",
    };
    for (int i = 0; i < COUNT_OF(words); i++) {
        Config said;
        config_init(&said);
        bool kept = !config_read_word(&said, words[i], NULL);
        for (int m = 1; m <= 4096; m *= 16) {
            kept &= !plan_words(&plan, "M=%d N=4096 K=4096 %s", m, words[i]);
            for (Field field = 0; field < FIELD_COUNT; field++)
                kept &= !config_is_set(&said, field) || config_same_field(&said, chosen, field);
        }
        ok(kept, "%s is kept", words[i]);
    }
    ok(!plan_words(&plan, "K=3420 repack_a=false repack_b=false") && chosen->cta_group == 1,
       "copied operands get single CTAs");
    ok(!plan_words(&plan, "M=8 N=1024 K=16384") && chosen->num_split_k > 1, "idle SMs split K");
    ok(!plan_words(&plan, "M=8 N=1024 K=16384 batch_invariant=true") && chosen->num_split_k == 1,
       "unless the bits must not vary");
}

static void test_candidates_for_tuning(void)
{
    static Config candidates[48];
    Config asked;
    config_init(&asked);
    config_read_words(&asked, (const char *[]){"M=512", "N=4096", "K=4096", "k_group_size=1"}, 4,
                      NULL);
    int count = plan_candidates(&asked, NULL, candidates, COUNT_OF(candidates)), good = 0;
    for (int i = 0; i < count; i++)
        good += !plan_make(&plan, &candidates[i], NULL, NULL) && chosen->k_group_size == 1;
    is_int(good, COUNT_OF(candidates), "tuning gets configs that run and keep the user's choice");
}

int main(void)
{
    test_derived_fields();
    test_refusals();
    test_agreement_with_tuned_rows();
    test_few_kernels_serve_every_m("N=6144 K=4096");
    test_few_kernels_serve_every_m("N=1536 K=16384 a_type=e4m3");
    test_few_kernels_serve_every_m("N=28672 K=4096 epilogue=swiglu scaling=nvfp4");
    test_choices_are_kept();
    test_candidates_for_tuning();
    return done_testing();
}
