/* The planner's own choices, over many shapes. */
#include "src/base/math.h"
#include "tests/plan/planned.h"

static Plan plan;

/* The kernels that a warm-up would load; -1 if any M is refused. */
static int kernels_in_sweep(const char *words, int *most_split)
{
    enum { MOST = 256 };
    uint64_t seen[MOST];
    int count = 0;
    for (int m = 1; m <= 8192; m = steering_m(m + 1)) {
        if (plan_words(&plan, "%s M=%d", words, m))
            return -1;
        *most_split = MAX(*most_split, plan.config.num_split_k);
        int i = 0;
        while (i < count && seen[i] != plan.hash)
            i++;
        if (i == count && count < MOST)
            seen[count++] = plan.hash;
    }
    return count;
}

/* How many of the model's tilings for these words the planner then refuses, at a few M. */
static int refused_candidates(const char *words)
{
    static Config candidates[24];
    int refused = 0;
    for (int m = 3; m < 20000; m *= 3) {
        Config config = config_of_words("%s M=%d", words, m);
        int count = plan_candidates(&config, NULL, candidates, COUNT_OF(candidates));
        refused += count == 0;
        for (int i = 0; i < count; i++) {
            Error err;
            if (plan_make(&plan, &candidates[i], NULL, &err) && !refused++)
                diag("M=%d: %s", m, err.message);
        }
    }
    return refused;
}

int main(void)
{
    static const char *const layers[] = {
        "N=4096 K=4096",
        "N=1024 K=3072",
        "N=28672 K=4096 epilogue=swiglu",
        "N=50257 K=768",
        "N=2112 K=7168 scaling=block128",
        "N=1280 K=3420 transpose_b=false use_bias=true",
        "N=4096 K=14336 kind=grouped num_experts=8",
        "N=2048 K=2048 c_type=f32 use_residual=true",
        "N=5120 K=1024 scaling=row epilogue=swiglu gate_up_layout=halves use_bias=true",
        "N=768 K=4096 transpose_a=true max_sms=20",
        "N=1024 K=1001 repack_a=false repack_b=false",
        "N=3072 K=512 batch_size=12 epilogue=gelu use_bias=true use_residual=true",
    };
    for (int i = 0; i < COUNT_OF(layers); i++) {
        char words[128];
        int split = 0;
        snprintf(words, sizeof words, "target=sm_90a %s", layers[i]);
        int kernels = kernels_in_sweep(words, &split);
        ok(kernels >= 3 && kernels <= 128, "%s: %d kernels serve every M", layers[i], kernels);
        is_int(refused_candidates(words), 0, "%s: the model proposes only what runs", layers[i]);
    }

    int split = 0;
    ok(kernels_in_sweep("target=sm_90a N=1024 K=8192", &split) > 0 && split > 1,
       "a narrow layer splits K");
    split = 0;
    ok(kernels_in_sweep("target=sm_90a N=1024 K=8192 batch_invariant=true", &split) > 0 &&
           split == 1,
       "but not when the bits must not depend on M");

    ok(!plan_words(&plan, "target=sm_90a kind=grouped num_experts=8 M=2350 N=4096 K=4096") &&
           plan.config.elastic_tiles,
       "large groups take elastic tiles");
    ok(!plan_words(&plan, "target=sm_90a M=4 N=4096 K=4096") && plan.config.swap_ab,
       "few rows are swapped");
    ok(!plan_words(&plan, "target=sm_90a M=4 N=4096 K=4096 swapAB=false cluster_shape=1x2x1 "
                          "num_pipeline_stages=5") &&
           !plan.config.swap_ab && plan.config.cluster_shape.n == 2 &&
           plan.config.num_pipeline_stages == 5,
       "the user's choices stand");
    return done_testing();
}
