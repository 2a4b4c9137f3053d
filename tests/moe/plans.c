/* The plans of the kinds that are made of several kernels. */
#include "emit/emit.h"
#include "src/base/math.h"
#include "src/config/write.h"
#include "tests/plan/planned.h"

#define MOE "kind=moe num_experts=64 top_k=8 "

static Plan plan, other;

static const Refusal refusals[] = {
    {"kind=rowwise", "kind:", "use_norm"},
    {"kind=rowwise scaling=mxfp4", "scaling:", "sm_100a"},
    {"kind=rowwise scaling=row c_type=bf16", "c_type:", "try e4m3"},
    {"kind=rowwise scaling=row norm_offset=1", "norm_offset:", "use_norm"},
    {"kind=rowwise use_norm=1 mma_shape=64x64x16", "mma_shape:", "leave it out"},
    {"kind=mlp epilogue=relu", "epilogue:", "gated"},
    {"kind=mlp a_type=e4m3 scaling=row", "a_type:", "b_type"},
    {"kind=mlp scaling=tensor", "scaling:", "try row"},
    {"kind=mlp pdl_level=3", "pdl_level:", "wait"},
    {"kind=mlp top_k=2", "top_k:", "leave it out"},
    {"kind=mlp gate_up_layout=blocks8 N=100", "N:", "try 104"},
    {"kind=mlp swapAB=true", "swapAB:", "gate_up_layout"},
    {"kind=mlp norm_in_loads=1", "norm_in_loads:", "use_norm"},
    {"kind=mlp use_norm=1 norm_in_loads=1 K=2048", "norm_in_loads:", "at most 1024"},
    {"kind=mlp use_norm=1 norm_in_loads=1 K=512 mma_shape=64x64x16", "norm_in_loads:", "swapped"},
    {"kind=moe num_experts=8", "top_k:", "must say"},
    {MOE "scaling=row gather_in_loads=1", "gather_in_loads:", "quantizes"},
    {MOE "atomics=1 batch_invariant=1", "atomics:", "order"},
    {"kind=flatmm_sn Block_K=1024", "block_tile_shape:", "try 32x128x512"},
    {"kind=flatmm_sn use_bias=1", "use_bias:", "leave it out"},
    {"gather_in_loads=1", "gather_in_loads:", "leave it out"},
};

/* No two give the same PTX. */
static const char *const layers[] = {
    "kind=rowwise use_norm=1 K=1024",
    "kind=rowwise use_norm=1 K=1024 norm_offset=1",
    "kind=mlp M=16 N=3072 K=1024",
    "kind=mlp M=16 N=3072 K=1024 use_norm=1",
    "kind=mlp M=16 N=3072 K=1024 use_norm=1 pdl_level=0",
    "kind=mlp M=16 N=3072 K=1024 scaling=block128 num_split_k=2",
    MOE "M=1",
    MOE "M=1 id_type=i64",
    MOE "M=1 topk_weight_type=bf16",
    MOE "M=1 atomics=1",
    MOE "M=40 swapAB=false mma_shape=64x64x16 cta_group=1",
    MOE "M=41 swapAB=false mma_shape=64x64x16 cta_group=1 use_residual=1",
    MOE "M=400 swapAB=false mma_shape=64x64x16 cta_group=1",
    "kind=flatmm_sn",
    "kind=flatmm_sn atomics=1",
    "kind=flatmm_sn atomics=1 Block_K=256",
};

static void must_plan(const char *target, const char *words)
{
    const char *refusal = plan_words(&plan, "target=%s %s", target, words);
    if (refusal)
        bail_out(refusal);
}

static bool explains_itself(void)
{
    Text explained = {0}, ptx = {0}, again = {0};
    Config config;
    config_init(&config);
    config_write(&plan.config, plan.reasons, &explained);
    bool same = !config_read(&config, explained.data, explained.length, "explained", NULL) &&
                !plan_make(&other, &config, NULL, NULL) && !emit_ptx(&plan, &ptx, NULL) &&
                !emit_ptx(&other, &again, NULL) && !strcmp(ptx.data, again.data);
    text_free(&explained);
    text_free(&ptx);
    text_free(&again);
    return same;
}

static void test_identities(const char *target)
{
    uint64_t hashes[COUNT_OF(layers)];
    for (int i = 0; i < COUNT_OF(layers); i++) {
        must_plan(target, layers[i]);
        ok(explains_itself(), "%s %s: explain gives the same PTX", target, layers[i]);
        hashes[i] = plan.hash;
        bool is_new = true;
        for (int j = 0; j < i; j++)
            is_new &= hashes[j] != hashes[i];
        ok(is_new, "and it has a hash of its own");
    }
}

static int64_t workspace_for(int64_t tokens)
{
    int64_t args[ARG_COUNT] = {[ARG_M] = tokens}, values[MAX_FORMULAS];
    contract_evaluate(&plan.contract, args, values);
    return values[plan.contract.workspace_bytes];
}

static void test_workspace(void)
{
    enum { N = 1024, K = 2048, TOP_K = 8, PER_PICK = 2 * (N + 2 * K) + 8, SLACK = 4096 };
    for (int64_t tokens = 1; tokens <= 1 << 20; tokens *= 32) {
        if (plan_words(&plan, "target=sm_90a " MOE "M=%d N=%d K=%d", (int)tokens, N, K))
            bail_out("a plain layer was refused");
        ok(workspace_for(tokens) <= tokens * TOP_K * PER_PICK + SLACK,
           "the workspace of %d tokens is three rows for each pick", (int)tokens);
    }
}

static void test_table(void)
{
    static const char rows[] = "[row]\nM=16\nN=1024\nK=3072\nweights_constant=true\n"
                               "use_residual=true\nswapAB=true\nmma_shape=64x24x16\n";
    Table table = {0};
    must_plan("sm_90a", "kind=mlp M=16 N=3072 K=1024 use_residual=1");
    bool planned = !table_read(&table, rows, strlen(rows), "table", NULL) &&
                   !plan_make(&other, &plan.config, &(PlanOptions){.table = &table}, NULL);
    ok(planned && other.kernels[0].gemm.mma.n == plan.kernels[0].gemm.mma.n &&
           other.kernels[1].gemm.mma.n == 24,
       "a table's row chooses for one product alone");
    table_free(&table);
}

static void test_tuned_first_product(void)
{
    static const char rows[] = "[row]\nM=16\nN=6144\nK=1024\nepilogue=swiglu\nswapAB=true\n"
                               "gate_up_layout=pairs\nmma_shape=64x24x16\nnum_split_k=2\n";
    Table table = {0};
    Config config = config_of_words("target=sm_90a kind=mlp M=16 N=3072 K=1024 use_norm=1");
    bool planned = !table_read(&table, rows, strlen(rows), "table", NULL) &&
                   !plan_make(&plan, &config, &(PlanOptions){.table = &table}, NULL);
    ok(planned && !plan.config.norm_in_loads && plan.kernels[1].gemm.mma.n == 24,
       "a row for the first product stands, and the norm is a kernel of its own");
    table_free(&table);
}

static void test_chain(const char *words, int launches)
{
    must_plan("sm_90a", words);
    bool all_dependent = plan.contract.launch_count == launches;
    for (int i = 0; i < plan.contract.launch_count; i++)
        all_dependent &= plan.contract.launches[i].dependent;
    ok(all_dependent, "%s is %d dependent launches", words, launches);
}

int main(void)
{
    are_refused("sm_90a", refusals, COUNT_OF(refusals));
    test_identities("sm_90a");
    test_identities("sm_100a");
    test_workspace();
    test_table();
    test_tuned_first_product();
    test_chain("kind=mlp M=16 N=3072 K=1024 use_norm=1 use_residual=1", 2);
    test_chain("kind=mlp M=16 N=3072 K=1024 use_norm=1 batch_invariant=1", 3);
    test_chain("kind=mlp M=17 N=3072 K=1024 use_norm=1", 3);
    test_chain(MOE "M=1 N=1024 K=2048 gather_in_loads=1", 4);
    return done_testing();
}
