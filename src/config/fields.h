/*
 * Every config key. This table makes the Field enum and the members of Config, and drives reading,
 * writing, hashing, --help and doc/config.md. The sets are defined in field.c. The planner refuses
 * a key outside its kinds and families.
 *
 *   X(FIELD_ name, type, member and key, value when unsaid, values, kinds, families, meaning)
 */
#pragma once

#define CONFIG_FIELDS(X) RESULT_FIELDS(X) PROMISE_FIELDS(X) CHOICE_FIELDS(X)

/* clang-format off */

/* What is computed. */
#define RESULT_FIELDS(X) \
    X(TARGET, int, target, TARGET_SM100A, WORDS(targets), EVERY, ANY, \
      "The GPU architecture; native is the GPU that is present.") \
    X(KIND, int, kind, KIND_GEMM, WORDS(kinds), EVERY, ANY, \
      "The operation.") \
    X(M, int, m, AUTO, SIZES, EVERY, ANY, \
      "Rows of A. Always a run-time argument; here it steers the choices.") \
    X(M_END, int, m_end, AUTO, RANGE(0, INT_MAX), EVERY, ANY, \
      "In a tuning table, the first M past the row's range; M + 1 if unsaid.") \
    X(N, int, n, AUTO, SIZES, MULTIPLYING, ANY, \
      "Rows of B. Baked in when given, else a run-time argument.") \
    X(K, int, k, AUTO, SIZES, EVERY, ANY, \
      "The summed dimension. Baked in when given, else a run-time argument.") \
    X(B_PART2_ROWS, int, b_part2_rows, AUTO, RANGE(1, 1 << 30), GEMM | MLP, ANY, \
      "Rows of B, and elements of the bias, that follow in a tensor of their own: k's, or the ups.") \
    X(B_PART3_ROWS, int, b_part3_rows, AUTO, RANGE(1, 1 << 30), GEMM, ANY, \
      "Those of a third part, such as v's. The first part has the rest of N.") \
    X(BATCH_SIZE, int, batch_size, AUTO, RANGE(1, 1 << 30), GEMM, ANY, \
      "Matrices in a batch. Always a run-time argument; here it steers the choices.") \
    X(A_TYPE, int, a_type, AUTO, TYPES(INPUT_TYPES | TYPE(BF12)), EVERY, ANY, \
      "Element type of A; bf16 if no input type is named.") \
    X(B_TYPE, int, b_type, AUTO, TYPES(WEIGHT_TYPES | TYPE(BF12)), EVERY, ANY, \
      "Element type of B; A's if unsaid.") \
    X(C_TYPE, int, c_type, AUTO, TYPES(INPUT_TYPES | TYPE(F32) | TYPE(BF12)), EVERY, ANY, \
      "Element type of the output, bias and residual.") \
    X(ACCUM_TYPE, int, accum_type, TYPE_F32, TYPES(TYPE(F32)), EVERY, ANY, \
      "Type of the accumulators.") \
    X(TRANSPOSE_A, int, transpose_a, false, BOOLEAN, GEMM, ANY, \
      "False: A is [M,K]. True: [K,M].") \
    X(TRANSPOSE_B, int, transpose_b, true, BOOLEAN, MULTIPLYING, ANY, \
      "True: B is [N,K]. False: [K,N].") \
    X(ALIGNMENT, int, alignment, AUTO, WORDS(alignments), EVERY, ANY, \
      "Bytes that every pointer and row stride is a multiple of: 16, or what N or K forces.") \
    X(A_ALIGNMENT, int, a_alignment, AUTO, WORDS(alignments), EVERY, ANY, \
      "Overrides alignment for A.") \
    X(B_ALIGNMENT, int, b_alignment, AUTO, WORDS(alignments), MULTIPLYING, ANY, \
      "Overrides alignment for B.") \
    X(B_SCALE_ALIGNMENT, int, b_scale_alignment, AUTO, WORDS(alignments), TILED, ANY, \
      "With weight_only, the same for B's block scales; half as much for its zero points.") \
    X(C_ALIGNMENT, int, c_alignment, AUTO, WORDS(alignments), EVERY, ANY, \
      "Overrides alignment for the output, bias and residual.") \
    X(EPILOGUE, int, epilogue, AUTO, WORDS(epilogues), TILED, ANY, \
      "The activation; the gated ones halve N. If unsaid: swiglu for moe and mlp, else none.") \
    X(GATE_UP_LAYOUT, int, gate_up_layout, AUTO, WORDS(gate_up_layouts), TILED, ANY, \
      "Gate and up rows of B: alternating (if unsaid), in blocks of 8, or stacked.") \
    X(BIAS_LAYOUT, int, bias_layout, AUTO, WORDS(gate_up_layouts), TILED, ANY, \
      "The order of a gated bias; that of B's rows if unsaid.") \
    X(SWIGLU_LIMIT, float, swiglu_limit, 7, POSITIVE_REAL, TILED, ANY, \
      "For swiglu_clamped: gate is at most this, and up within plus or minus this.") \
    X(SWIGLU_ALPHA, float, swiglu_alpha, 1.702F, REAL, TILED, ANY, \
      "For swiglu_clamped: the factor on gate inside the sigmoid.") \
    X(SWIGLU_UP_OFFSET, float, swiglu_up_offset, 1, REAL, TILED, ANY, \
      "For swiglu_clamped: added to up after the clamp.") \
    X(USE_BIAS, int, use_bias, false, BOOLEAN, TILED, ANY, \
      "Adds a bias of N elements before the activation.") \
    X(USE_RESIDUAL, int, use_residual, false, BOOLEAN, TILED, ANY, \
      "Adds a matrix of the output's shape after the activation.") \
    X(USE_ALPHA, int, use_alpha, false, BOOLEAN, GEMM | GROUPED, ANY, \
      "Multiplies the accumulators by a run-time factor.") \
    X(SCALING, int, scaling, SCALING_NONE, WORDS(scalings), TILED | ROWWISE, ANY, \
      "How the inputs are scaled. Of two words, the first is A's and the second B's.") \
    X(SCALE_LAYOUT, int, scale_layout, SCALES_STRIDED, WORDS(scale_layouts), TILED | ROWWISE, ANY, \
      "Scales of mxfp8, mxfp4 and nvfp4: a plain matrix, or 512-byte tiles.") \
    X(WEIGHT_ONLY, int, weight_only, AUTO, BOOLEAN, TILED, ANY, \
      "A stays 16-bit, scaling is B's alone, and B is widened. True if nothing else is possible.") \
    X(GROUP_SIZE, int, group_size, AUTO, RANGE(1, 1 << 30), TILED, ANY, \
      "Weights of a row that share a scale: a power of two from 32 that divides K; 128 if unsaid.") \
    X(SCALE_TYPE, int, scale_type, AUTO, TYPES(TYPE(BF16) | TYPE(F16)), TILED, ANY, \
      "Element type of the groups' scales; A's if unsaid.") \
    X(USE_ZERO_POINTS, int, use_zero_points, false, BOOLEAN, TILED, ANY, \
      "Each group of int4 or int8 has a byte that is taken from its codes, in place of 8 or 128.") \
    X(SHUFFLED_CODES, int, shuffled_codes, false, BOOLEAN, TILED, ANY, \
      "4-bit weights are as Python's pack leaves them, which may change in any release.") \
    X(NUM_EXPERTS, int, num_experts, AUTO, RANGE(1, 1024), GROUPED | ROUTED, ANY, \
      "Weight matrices of a grouped GEMM or a mixture of experts.") \
    X(TOP_K, int, top_k, AUTO, RANGE(1, 32), ROUTED, ANY, \
      "Experts that each token goes to.") \
    X(INDEX_TYPE, int, index_type, TYPE_I32, TYPES(TYPE(I32) | TYPE(I64)), GROUPED | MOE, ANY, \
      "Element type of a grouped GEMM's offsets, or of the expert map.") \
    X(ID_TYPE, int, id_type, TYPE_I32, TYPES(TYPE(I32) | TYPE(I64)), MOE, ANY, \
      "Element type of the expert ids.") \
    X(TOPK_WEIGHT_TYPE, int, topk_weight_type, TYPE_F32, TYPES(FLOAT_TYPES), MOE, ANY, \
      "Element type of the routing weights.") \
    X(USE_EXPERT_MAP, int, use_expert_map, false, BOOLEAN, MOE, ANY, \
      "Translates global expert ids to this GPU's through a table.") \
    X(USE_NORM, int, use_norm, false, BOOLEAN, MLP | MOE | ROWWISE, ANY, \
      "Applies RMS normalization to the input rows.") \
    X(NORM_OFFSET, float, norm_offset, 0, REAL, MLP | MOE | ROWWISE, ANY, \
      "Added to each weight of the norm.")

/* What the caller promises or allows. */
#define PROMISE_FIELDS(X) \
    X(WEIGHTS_CONSTANT, int, weights_constant, false, BOOLEAN, EVERY, ANY, \
      "Promises that no kernel in flight writes the weights, so their loads may start early.") \
    X(FAST_ACCUM, int, fast_accum, false, BOOLEAN, TILED, ANY, \
      "Lets FP8 sums stay in the tensor cores' narrower accumulator.") \
    X(ATOMICS, int, atomics, false, BOOLEAN, ROUTED, ANY, \
      "Allows atomic sums, whose bits may differ from run to run.") \
    X(BATCH_INVARIANT, int, batch_invariant, false, BOOLEAN, EVERY, ANY, \
      "Gives a row the same bits whatever M is.") \
    X(MAX_SMS, int, max_sms, AUTO, RANGE(1, 1024), EVERY, ANY, \
      "The most SMs to occupy; all if unsaid.") \
    X(CUDA_VERSION, int, cuda_version, AUTO, WORDS(cuda_versions), EVERY, ANY, \
      "The oldest driver or ptxas that must read the PTX; for a call, the driver that is present.")

/* How it is computed. */
#define CHOICE_FIELDS(X) \
    X(PLANNER, int, planner, AUTO, WORDS(planners), TILED, ANY, \
      "What makes the choices that are left automatic.") \
    X(PRIORITIZE_COMPUTE_OVER_CTAS, int, prioritize_compute_over_ctas, false, BOOLEAN, TILED, ANY, \
      "For swapAB_smallM: prefers the least padding to the most CTAs.") \
    X(MMA_SHAPE, Shape, mma_shape, AUTO_SHAPE, SIDES(3, 3), TILED, ANY, \
      "One MMA instruction, across cta_group CTAs.") \
    X(BLOCK_TILE_SHAPE, Shape, block_tile_shape, AUTO_SHAPE, SIDES(3, 3), MULTIPLYING, ANY, \
      "What one CTA loads for one stage.") \
    X(CTA_GROUP, int, cta_group, AUTO, RANGE(1, 2), TILED, SM100, \
      "SM100: CTAs that share one MMA.") \
    X(CLUSTER_SHAPE, Shape, cluster_shape, AUTO_SHAPE, SIDES(2, 3), TILED, ANY, \
      "CTAs in a cluster, which share their loads by multicast.") \
    X(SWAP_AB, int, swap_ab, AUTO, BOOLEAN, TILED, ANY, \
      "Puts B on the MMA's M side, which suits a small M. The output is still [M,N].") \
    X(NUM_CONSUMER, int, num_consumer, AUTO, RANGE(1, 4), TILED, SM80 | SM90, \
      "SM90 and mma.sync: groups of four warps that multiply.") \
    X(PING_PONG, int, ping_pong, AUTO, BOOLEAN, TILED, SM90, \
      "SM90: two consumers take turns on whole tiles.") \
    X(ELASTIC_TILES, int, elastic_tiles, AUTO, BOOLEAN, TILED, SM90, \
      "SM90, swapped: tiles narrow at run time, to share the tokens evenly among the SMs.") \
    X(PARTITIONED_MULTICAST, int, partitioned_multicast, AUTO, BOOLEAN, TILED, ANY, \
      "True: each CTA sends a slice of a shared tile. False: one sends it all.") \
    X(NUM_SPLIT_K, int, num_split_k, AUTO, RANGE(1, 256), TILED, ANY, \
      "Slices of K that are summed apart and then added in a fixed order.") \
    X(SPLIT_IN_CLUSTER, int, split_in_cluster, AUTO, BOOLEAN, TILED, SM90 | SM100, \
      "False sends partial sums through workspace even where a cluster could add them.") \
    X(K_GROUP_SIZE, int, k_group_size, AUTO, COUNT_OR_AUTO, TILED, ANY, \
      "K tiles that share one pair of barriers.") \
    X(NUM_PIPELINE_STAGES, int, num_pipeline_stages, AUTO, COUNT_OR_AUTO, TILED, ANY, \
      "K tiles in the shared-memory pipeline.") \
    X(NUM_ACCUM_PIPELINE_STAGES, int, num_accum_pipeline_stages, AUTO, RANGE(1, 64), TILED, SM100, \
      "SM100: accumulators in TMEM; with 2, an epilogue overlaps the next tile.") \
    X(NUM_CLC_PIPELINE_STAGES, int, num_clc_pipeline_stages, AUTO, RANGE(0, 64), TILED, ANY, \
      "SM100: depth of the cluster launch control queue; 0 gives each CTA one tile.") \
    X(RASTER_ORDER, int, raster_order, AUTO, WORDS(raster_orders), TILED, ANY, \
      "The direction in which tiles are visited.") \
    X(BLOCK_SWIZZLE_SIZE, int, block_swizzle_size, AUTO, WORDS(block_swizzles), TILED, ANY, \
      "Width of the bands in which tiles are visited, for reuse in L2.") \
    X(A_SWIZZLE, int, a_swizzle, AUTO, WORDS(swizzles), TILED, ANY, \
      "Shared-memory swizzle of the MMA's A operand, in bytes; with swapAB, of the weights.") \
    X(B_SWIZZLE, int, b_swizzle, AUTO, WORDS(swizzles), TILED, ANY, \
      "Shared-memory swizzle of the MMA's B operand, in bytes; with swapAB, of the tokens.") \
    X(IS_SMALL_BN, int, is_small_bn, AUTO, BOOLEAN, TILED, SM100, \
      "Block-scaled SM100: allows the narrow MMA widths.") \
    X(STORE_PATH, int, store_path, AUTO, WORDS(store_paths), TILED, ANY, \
      "Stores through shared memory and TMA, or straight from registers.") \
    X(OUTPUT_TILE_SHAPE, Shape, output_tile_shape, AUTO_SHAPE, SIDES(2, 2), TILED, ANY, \
      "The subtile: the part of a tile that the epilogue stores at a time.") \
    X(DEFER_STORES, int, defer_stores, AUTO, BOOLEAN, TILED, SM90, \
      "SM90: stores a tile during the next one's main loop.") \
    X(UNROLL_STAGES, int, unroll_stages, AUTO, BOOLEAN, MULTIPLYING, ANY, \
      "Unrolls the pipeline, so that every stage's addresses are constants.") \
    X(UNROLL_MMAS, int, unroll_mmas, AUTO, BOOLEAN, TILED, SM90, \
      "SM90: false loops over a K tile's four MMAs, which compiles a quarter sooner.") \
    X(CTAS_PER_SM, int, ctas_per_sm, AUTO, RANGE(1, 8), MULTIPLYING, ANY, \
      "CTAs that share one SM's memory.") \
    X(REPACK_A, int, repack_a, AUTO, BOOLEAN, MULTIPLYING, ANY, \
      "A first launch copies an unaligned A into aligned workspace.") \
    X(REPACK_B, int, repack_b, AUTO, BOOLEAN, MULTIPLYING, ANY, \
      "The same for B.") \
    X(GATHER_IN_LOADS, int, gather_in_loads, AUTO, BOOLEAN, MOE, ANY, \
      "For moe: the first GEMM fetches the tokens itself, with no sorted copy.") \
    X(NORM_IN_LOADS, int, norm_in_loads, AUTO, BOOLEAN, MLP, ANY, \
      "For mlp on SM90: the first GEMM normalizes the tokens itself, which saves a launch.") \
    X(PDL_LEVEL, int, pdl_level, AUTO, WORDS(pdl_levels), EVERY, ANY, \
      "Programmatic dependent launch, also as 0 to 3. The last is never automatic.") \
    X(NUM_PREFETCH_TILES, int, num_prefetch_tiles, AUTO, RANGE(0, 64), MULTIPLYING, ANY, \
      "K tiles of weights prefetched to L2 before the dependent-launch wait.") \
    X(NUM_EARLY_TILES, int, num_early_tiles, AUTO, RANGE(1, 64), MULTIPLYING, ANY, \
      "With weights_constant: K tiles of weights that load into the pipeline before the wait.") \
    X(KEEP_PREFETCHING, int, keep_prefetching, AUTO, BOOLEAN, MULTIPLYING, ANY, \
      "The prefetch stays that many tiles ahead of the loads, all along K.") \
    X(EVICT_WEIGHTS, int, evict_weights, AUTO, BOOLEAN, MULTIPLYING, ANY, \
      "Loads the weights as evict-first, which spares the rest of L2.")

/* clang-format on */
