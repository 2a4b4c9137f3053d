/* The swapAB_smallM rule, on examples worked out from its definition. */
#include "src/base/math.h"
#include "tests/plan/planned.h"

static const struct {
    int m, n, k, consumers;
    const char *outcomes[2]; /* width/CTAs/waves/K group/stages: most CTAs, least padding */
} examples[] = {
    {16, 1536, 4096, 1, {"8/48/1/4/20", "8/48/1/4/20"}},
    {24, 4096, 4096, 1, {"16/128/1/4/20", "24/64/1/4/16"}},
    {56, 4096, 14336, 1, {"32/128/1/4/16", "56/64/1/2/14"}},
    {40, 4096, 1152, 2, {"16/96/1/2/10", "40/32/1/2/8"}},
    {72, 1536, 4160, 1, {"16/120/1/1/21", "24/72/1/1/19"}},
    {32, 28672, 4096, 1, {"32/448/4/4/16", "32/448/4/4/16"}},
};

static Plan plan;

static void check_example(int i, bool compute_first)
{
    int m = examples[i].m, n = examples[i].n;
    const char *refusal = plan_words(
        &plan,
        "target=sm_90a planner=swapAB_smallM M=%d N=%d K=%d num_consumer=%d prioritize_compute_over_ctas=%d",
        m, n, examples[i].k, examples[i].consumers, compute_first);
    const Config *c = &plan.config;
    char outcome[64] = "";
    if (!refusal && c->swap_ab) {
        int ctas = CEIL_DIV(n, c->block_tile_shape.m) * CEIL_DIV(m, c->mma_shape.n);
        snprintf(outcome, sizeof outcome, "%d/%d/%d/%d/%d", c->mma_shape.n, ctas,
                 CEIL_DIV(ctas, 132), c->k_group_size, c->num_pipeline_stages);
    }
    is_str(refusal ? refusal : outcome, examples[i].outcomes[compute_first], "%dx%dx%d, mode %d", m,
           n, examples[i].k, compute_first);
}

int main(void)
{
    for (int i = 0; i < COUNT_OF(examples); i++) {
        check_example(i, false);
        check_example(i, true);
    }

    const Gemm *g = &plan.kernels[0].gemm;
    const char *rule = "target=sm_90a planner=swapAB_smallM M=32 N=4096 K=4096";
    plan_words(&plan, "%s cluster_shape=1x2x1 num_k_partitions=2 pdl_level=1", rule);
    is_int(g->operands[COLUMNS].senders, 2, "a cluster along N shares the tokens, a slice each");
    is_int(g->cluster.k, 2, "partitions of K join the cluster");
    ok(plan.contract.launches[0].dependent, "the launch is dependent");
    plan_words(&plan, "%s cluster_shape=1x2x1 partitioned_multicast=false", rule);
    is_int(g->operands[COLUMNS].senders, 1, "without partitioned multicast, one CTA sends all");
    has_str(plan_words(&plan, "%s mma_shape=64x8x16", rule), "picks the tile",
            "the rule refuses a named tile");
    return done_testing();
}
