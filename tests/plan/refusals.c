/* What cannot run is refused with the key, the cause and a way out. */
#include "src/base/math.h"
#include "tests/plan/planned.h"

static const Refusal cases[] = {
    {"mma_shape=128x256x16", "mma_shape:", "try 64x256x16"},
    {"mma_shape=64x100x16", "mma_shape:", "try 96 or 104"},
    {"mma_shape=64x256x16 block_tile_shape=256x256x64", "mma_shape:", "registers"},
    {"mma_shape=64x64x16 block_tile_shape=128x64x128", "block_tile_shape:", "k_group_size"},
    {"mma_shape=64x256x16 num_pipeline_stages=5", "num_pipeline_stages:", "room for 4"},
    {"mma_shape=64x64x16 num_pipeline_stages=5 k_group_size=2", "num_pipeline_stages:", "try 6"},
    {"mma_shape=64x64x16 cluster_shape=4x4x1", "cluster_shape:", "at most 8"},
    {"mma_shape=64x64x16 num_clc_pipeline_stages=4", "num_clc_pipeline_stages:", "sm_100a"},
    {"mma_shape=64x64x16 N=1001 store_path=tma", "store_path:", "register"},
    {"mma_shape=64x64x16 elastic_tiles=true", "elastic_tiles:", "swapAB"},
    {"mma_shape=64x72x16 swapAB=true elastic_tiles=true", "elastic_tiles:", "64x80x16"},
    {"mma_shape=64x64x16 swapAB=true elastic_tiles=true num_split_k=2", "elastic_tiles:", "split"},
    {"epilogue=swiglu swapAB=true", "swapAB:", "blocks8"},
    {"epilogue=swiglu gate_up_layout=blocks8 N=1000", "N:", "try 1008"},
    {"gate_up_layout=halves", "gate_up_layout:", "gated"},
    {"a_type=bf16 b_type=f16", "b_type:", "try bf16"},
    {"a_type=bf12", "a_type:", "b_type = bf12"},
    {"b_type=bf12 a_type=f16", "a_type:", "try bf16"},
    {"b_type=bf12 scaling=row", "scaling:", "try none"},
    {"kind=rowwise c_type=bf12 use_norm=true", "use_norm:", "changes no value"},
    {"scaling=row a_type=bf16 weight_only=false", "a_type:", "e4m3"},
    {"scaling=nvfp4", "scaling:", "sm_100a"},
    {"a_type=e4m3 transpose_b=false", "transpose_b:", "[N,K]"},
    {"fast_accum=true", "fast_accum:", "FP8"},
    {"swiglu_limit=3", "swiglu_limit:", "swiglu_clamped"},
    {"b_part2_rows=64", "N:", "must be given"},
    {"N=192 b_part2_rows=64 epilogue=swiglu", "b_part2_rows:", "try 96"},
    {"epilogue=swiglu use_bias=true bias_layout=blocks8", "bias_layout:", "such weights"},
    {"top_k=2", "top_k:", "kind is gemm"},
    {"kind=grouped", "num_experts:", "how many"},
    {"M=8 M_end=8", "M_end:", "try 9"},
};

int main(void)
{
    static Plan plan;
    are_refused("sm_90a", cases, COUNT_OF(cases));
    ok(!plan_words(&plan, "target=sm_90a mma_shape=64x64x16 cta_group=2 is_small_bn=false "
                          "num_accum_pipeline_stages=2 num_clc_pipeline_stages=2"),
       "Blackwell's fields at their defaults are accepted on Hopper");
    return done_testing();
}
