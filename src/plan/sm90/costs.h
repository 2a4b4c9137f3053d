/* The cost model's constants, mostly in microseconds. `./dev refit` writes the numbers. */
#pragma once

/* clang-format off */
#define SM90_COSTS(X) \
    X(MMA, 0.5512, "A K tile of 128x256, on the tensor cores") \
    X(MMA_AT_FULL_POWER, 0.1498, "More, when every SM is busy and the clock falls") \
    X(MMA_FP8, 0.02681, "More, for FP8") \
    X(MMA_ISSUE, 0.00358, "More, for each MMA of a k-block") \
    X(PROMOTION, 0.04792, "Adding up a K tile's FP8 products") \
    X(TALL_PROMOTION, 0.03056, "The same, with more than two blocks of rows to overlap") \
    X(LONE_PROMOTION, 0.05531, "The same for 64 rows, with no one to overlap it") \
    X(BLOCK_SCALES, 0.04805, "More, to scale them") \
    X(TOKEN_BLOCK_SCALES, 0.2889, "More, if each column has its own") \
    X(SHARED_ROW, 0.0003019, "A row of 128 bytes, written to or read from shared memory") \
    X(LOAD_LATENCY, 0.8292, "Of a stage") \
    X(DRAM_LATENCY, 0.07611, "More, for weights that few CTAs share") \
    X(MULTICAST_LATENCY, 0.007658, "More, if those are multicast") \
    X(ROW_RECEIVED, 0.0008153, "By TMA") \
    X(ROW_REQUESTED, 6.172e-05, "More, if this CTA asked for it") \
    X(SHORT_ROW, 0.003533, "More, if K ends within it") \
    X(ZERO_ROW, 0.003501, "More, if it lies past N") \
    X(LOAD_ISSUE, 0.001568, "Of a K tile's loads") \
    X(ELASTIC_BOXES, 0.02797, "More, in an elastic tile's small boxes") \
    X(MULTICAST_BOXES, 0.1603, "The same, when they are multicast") \
    X(ROW_FROM_L2, 0.002402, "When every SM asks for one of its own") \
    X(NEIGHBOURS, 11.23, "SMs whose requests for the same row merge into one") \
    X(NEIGHBOUR_PAIRS, 2.906, "The same for clusters of two") \
    X(NEIGHBOUR_CLUSTERS, 1.518, "And for larger ones") \
    X(WEIGHT_ROW, 0.9051, "What a row of weights counts beside one of tokens") \
    X(EDGE_RELIEF, 1.002, "The share of a load that is saved past M") \
    X(NARROW_TOKENS, 0.0005448, "More for a row of weights, beside at most 64 tokens of many") \
    X(ROW_TO_SM, 5.552e-06, "Whether or not it merges") \
    X(ROW_POWER, 2.767e-06, "The clock that the loads' power costs") \
    X(UNSHARED_POWER, 0.01569, "The share of the clock that a long run without multicast loses") \
    X(DRAM_BYTE, 2.93e-07, "Read once") \
    X(DRAM_POWER, 0.08144, "The share of DRAM's time that is never hidden") \
    X(WEIGHTS_READ_AGAIN, 0.1201, "Their share, if several CTAs read them") \
    X(TOKENS_READ_AGAIN, 0.5203, "Their share, for each further band of weights") \
    X(L2_HOLDS, 9.826, "Megabytes of tokens and outputs that stay in L2") \
    X(L2_LOSES, 35.84, "Megabytes more, by which none do") \
    X(IDLE_SMS, 0.07087, "The share of DRAM's rate that is lost when few SMs draw on it") \
    X(DEEP_PIPELINE, 0.02224, "The same, when its readers can drift apart") \
    X(UNEVEN_SMS, 0.04783, "The same, when some GPCs are crowded") \
    X(UNEVEN_CLUSTERS, 0.01415, "The same, by clusters") \
    X(LARGE_CLUSTER, 0.0006194, "The share of a main loop that is lost in a cluster of four or more") \
    X(SHARED_TOKENS, 0.01168, "The same, if it multicasts tokens") \
    X(WEIGHTS_TO_FOUR, 0.04623, "The share that small tiles gain in one wave, if four CTAs share weights") \
    X(EIGHT_TOGETHER, 0.01845, "The same, for more than four CTAs in a cluster") \
    X(HALF_FULL, 0.05092, "The same, if the next kernel's clusters just fail to fit beside it") \
    X(ODD_WIDTH, 0.01792, "The same, for a few tokens in a tile that is no multiple of 16") \
    X(EMPTY_ROWS, 0.02, "The same, for a few tokens along the MMA's rows") \
    X(CROWDING, 2.011, "How much limits that are near each other add up") \
    X(LAST_EPILOGUE, 0.3363, "Storing a last tile of 128x256") \
    X(LAST_EPILOGUE_BUSY, 1.24, "More, when every SM does") \
    X(LAST_ACTIVATION, 0.007966, "More, for a gated activation's worth of work") \
    X(EPILOGUE, 0.8786, "Between two tiles") \
    X(DEFERRED_EPILOGUE, 0.2196, "The same, with deferred stores") \
    X(HIDDEN_EPILOGUE, 0.00243, "The same in ping-pong") \
    X(PING_PONG_EPILOGUE, 0.934, "One consumer's, which the other's main loop must cover") \
    X(ACTIVATION, 1.303, "More, for a gated activation's worth of work") \
    X(SWAPPED_STORES, 0.6325, "Swapped outputs, from one warp at a time") \
    X(POOLED_STORES, 0.1323, "The same, from a warpgroup") \
    X(HALF_SECTOR_STORES, 0.8333, "Rows that end within a sector") \
    X(PART_LINE_STORES, 0.1035, "Rows that end within a line") \
    X(ODD_GATED_STORES, 2.375, "More, for gated outputs from a tile that is no multiple of 16 wide") \
    X(RESIDUAL_LOADS, 0.9285, "Unless they are deferred") \
    X(VECTOR_LOADS, 0.6834, "Of a bias or scales") \
    X(SWAPPED_VECTORS, 0.3126, "More, if it is swapped") \
    X(TRANSPOSED_RESIDUAL, 0.9833, "More, if it is swapped") \
    X(OUTPUT_BYTE, 2.964e-07, "Into L2") \
    X(NEXT_TILE, 0.1439, "Finding it") \
    X(LAUNCH, 1.322, "Until the first stage has landed") \
    X(FIRST_ROW, 0.0003593, "More, for each of its rows") \
    X(WIDE_TILE, 0.06423, "The next kernel cannot start beside it") \
    X(MULTICAST, 0.1005, "The cluster's barrier") \
    X(SPLIT, 0.00894, "Within a cluster") \
    X(PARTIAL_SUMS, 6.503, "Sending a tile of 128x256 to its peers") \
    X(ODD_PARTIAL_SUMS, 1.596, "More, if its width is no multiple of 16") \
    X(REDUCING_LAUNCH, 0.9296, "Through workspace") \
    X(WORKSPACE_SUMS, 8.22, "Writing and reading a tile of 128x256, on every SM") \
    X(WORKSPACE_SLICE, 0.01621, "Adding one slice") \
    X(ELASTIC_SET_UP, 0.1419, "Dividing the tokens") \
    X(ELASTIC_ALONE, 1.022, "A factor: even shares keep CTAs in step, so that their requests merge") \
    X(ELASTIC_IN_CLUSTER, 1.025, "The same, in a cluster") \
    X(ELASTIC_GROUPS, 0.9685, "The same, for experts") \
    X(WIDENED_MMA, 0.0006398, "A step of a block of narrow weights, for each token") \
    X(WIDENED_MMA_POWER, 0.0004225, "More, when every SM is busy") \
    X(WIDENING, 0.02318, "Of that step") \
    X(WIDENING_INSTRUCTION, 0.01147, "More, for each that a pair of weights takes") \
    X(WIDENING_STAGE, 0.02763, "A consumer's turn to the next stage") \
    X(WIDENING_BESIDE_MMA, 0.3108, "The share that the MMAs do not hide") \
    X(MMA_BESIDE_WIDENING, 0.3094, "And the other way round") \
    X(LONE_WIDENING, 0.9241, "A factor, as one consumer sees it") \
    X(LONE_STAGE, 0.02582, "The next stage, as one consumer sees it") \
    X(CODE_LATENCY, 0.3628, "Of a stage of narrow weights") \
    X(CODES_RECEIVED, 2.128e-05, "For each 128 bytes of it") \
    X(SHORT_CODE_ROW, 0.001703, "More, for a row of under 128 bytes") \
    X(TOKENS_COPIED, 0.0016, "More, for a row that threads gather") \
    X(CODES_FROM_L2, 0.0009554, "For each 128 bytes, when every SM asks") \
    X(CODE_BYTES, 1.246, "A factor on DRAM's time, for their scales") \
    X(FEW_READERS, 0.1736, "The share of DRAM's rate that idle SMs lose") \
    X(TWO_STAGES, 0.04509, "The share lost where only two stages fit") \
    X(WIDE_TEAMS, 0.09172, "The share that teams lose on more than 64 tokens") \
    X(UNEVEN_HALVES, 0.05144, "The share that clusters of 3, 5, 6 or 7 half CTAs lose to crowding") \
    X(TEAM_HANDOVER, 0.001054, "Two consumers' sums meet") \
    X(TEAM_SUMS, 1.996, "More, for 128x256 of them") \
    X(WIDENED_SPLIT, 0.004292, "Within a cluster") \
    X(WIDENED_PARTIAL_SUMS, 6.754, "Sending a tile of 128x256 to its peers") \
    X(WIDENED_REDUCTION, 1.379, "Through workspace") \
    X(WIDENED_LAUNCH, 1.495, "Until the first stage has landed") \
    X(FIRST_STAGE, 5.718e-07, "More, for each of its bytes") \
    X(NO_ROOM, 0.04053, "The next kernel cannot start beside it") \
    X(WIDENED_MULTICAST, 0.1731, "The cluster's barrier") \
    X(WIDENED_LAST_EPILOGUE, 1.55, "Storing a last tile of 128x256") \
    X(WIDENED_EPILOGUE, 1.786, "Between two tiles") \
    X(WIDENED_DEFERRED_EPILOGUE, 1.595, "The same, with deferred stores") \
    X(WIDENED_NEXT_TILE, 0.007221, "More, whatever their size") \
    X(HALF_HIDDEN, 3.676, "A factor on both, beside another CTA")
/* clang-format on */
