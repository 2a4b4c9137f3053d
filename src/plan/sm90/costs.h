/* The cost model's constants, mostly in microseconds. `./dev refit` writes the numbers. */
#pragma once

/* clang-format off */
#define SM90_COSTS(X) \
    X(MMA, 0.5743, "A K tile of 128x256, on the tensor cores") \
    X(MMA_AT_FULL_POWER, 0.1417, "More, when every SM is busy and the clock falls") \
    X(MMA_FP8, 0.02029, "More, for FP8") \
    X(MMA_ISSUE, 0.003406, "More, for each MMA of a k-block") \
    X(PROMOTION, 0.04117, "Adding up a K tile's FP8 products") \
    X(TALL_PROMOTION, 0.02415, "The same, with more than two blocks of rows to overlap") \
    X(LONE_PROMOTION, 0.05506, "The same for 64 rows, with no one to overlap it") \
    X(BLOCK_SCALES, 0.04446, "More, to scale them") \
    X(TOKEN_BLOCK_SCALES, 0.2884, "More, if each column has its own") \
    X(SHARED_ROW, 0.0003026, "A row of 128 bytes, written to or read from shared memory") \
    X(LOAD_LATENCY, 0.8406, "Of a stage") \
    X(DRAM_LATENCY, 0.06548, "More, for weights that few CTAs share") \
    X(MULTICAST_LATENCY, 0.007964, "More, if those are multicast") \
    X(ROW_RECEIVED, 0.000813, "By TMA") \
    X(ROW_REQUESTED, 6.962e-05, "More, if this CTA asked for it") \
    X(SHORT_ROW, 0.003412, "More, if K ends within it") \
    X(ZERO_ROW, 0.003494, "More, if it lies past N") \
    X(LOAD_ISSUE, 0.001661, "Of a K tile's loads") \
    X(ELASTIC_BOXES, 0.02843, "More, in an elastic tile's small boxes") \
    X(MULTICAST_BOXES, 0.1661, "The same, when they are multicast") \
    X(ROW_FROM_L2, 0.002335, "When every SM asks for one of its own") \
    X(NEIGHBOURS, 10.01, "SMs whose requests for the same row merge into one") \
    X(NEIGHBOUR_PAIRS, 2.456, "The same for clusters of two") \
    X(NEIGHBOUR_CLUSTERS, 1.241, "And for larger ones") \
    X(WEIGHT_ROW, 0.8963, "What a row of weights counts beside one of tokens") \
    X(EDGE_RELIEF, 1.002, "The share of a load that is saved past M") \
    X(NARROW_TOKENS, 0.0006158, "More for a row of weights, beside at most 64 tokens of many") \
    X(ROW_TO_SM, 7.643e-06, "Whether or not it merges") \
    X(ROW_POWER, 5.605e-06, "The clock that the loads' power costs") \
    X(UNSHARED_POWER, 0.01392, "The share of the clock that a long run without multicast loses") \
    X(DRAM_BYTE, 2.96e-07, "Read once") \
    X(DRAM_POWER, 0.07106, "The share of DRAM's time that is never hidden") \
    X(WEIGHTS_READ_AGAIN, 0.1217, "Their share, if several CTAs read them") \
    X(TOKENS_READ_AGAIN, 0.4639, "Their share, for each further band of weights") \
    X(L2_HOLDS, 13.96, "Megabytes of tokens and outputs that stay in L2") \
    X(L2_LOSES, 30.2, "Megabytes more, by which none do") \
    X(IDLE_SMS, 0.06698, "The share of DRAM's rate that is lost when few SMs draw on it") \
    X(DEEP_PIPELINE, 0.02046, "The same, when its readers can drift apart") \
    X(UNEVEN_SMS, 0.04593, "The same, when some GPCs are crowded") \
    X(UNEVEN_CLUSTERS, 0.013, "The same, by clusters") \
    X(LARGE_CLUSTER, 0.0007645, "The share of a main loop that is lost in a cluster of four or more") \
    X(SHARED_TOKENS, 0.01041, "The same, if it multicasts tokens") \
    X(HALF_FULL, 0.05179, "The same, if the next kernel's clusters just fail to fit beside it") \
    X(ODD_WIDTH, 0.01935, "The same, for a few tokens in a tile that is no multiple of 16") \
    X(EMPTY_ROWS, 0.02, "The same, for a few tokens along the MMA's rows") \
    X(CROWDING, 1.997, "How much limits that are near each other add up") \
    X(LAST_EPILOGUE, 0.2837, "Storing a last tile of 128x256") \
    X(LAST_EPILOGUE_BUSY, 1.32, "More, when every SM does") \
    X(LAST_ACTIVATION, 0.01088, "More, for a gated activation's worth of work") \
    X(EPILOGUE, 0.9017, "Between two tiles") \
    X(DEFERRED_EPILOGUE, 0.2206, "The same, with deferred stores") \
    X(HIDDEN_EPILOGUE, 0.00257, "The same in ping-pong") \
    X(PING_PONG_EPILOGUE, 0.992, "One consumer's, which the other's main loop must cover") \
    X(ACTIVATION, 1.575, "More, for a gated activation's worth of work") \
    X(SWAPPED_STORES, 0.6526, "Swapped outputs, from one warp at a time") \
    X(POOLED_STORES, 0.1571, "The same, from a warpgroup") \
    X(HALF_SECTOR_STORES, 0.8355, "Rows that end within a sector") \
    X(PART_LINE_STORES, 0.1321, "Rows that end within a line") \
    X(RESIDUAL_LOADS, 0.9421, "Unless they are deferred") \
    X(VECTOR_LOADS, 0.6404, "Of a bias or scales") \
    X(SWAPPED_VECTORS, 0.2985, "More, if it is swapped") \
    X(TRANSPOSED_RESIDUAL, 0.8627, "More, if it is swapped") \
    X(OUTPUT_BYTE, 2.987e-07, "Into L2") \
    X(NEXT_TILE, 0.1517, "Finding it") \
    X(LAUNCH, 1.352, "Until the first stage has landed") \
    X(FIRST_ROW, 0.0002812, "More, for each of its rows") \
    X(WIDE_TILE, 0.07887, "The next kernel cannot start beside it") \
    X(MULTICAST, 0.09656, "The cluster's barrier") \
    X(SPLIT, 0.007751, "Within a cluster") \
    X(PARTIAL_SUMS, 6.586, "Sending a tile of 128x256 to its peers") \
    X(REDUCING_LAUNCH, 0.9126, "Through workspace") \
    X(WORKSPACE_SUMS, 8.012, "Writing and reading a tile of 128x256, on every SM") \
    X(WORKSPACE_SLICE, 0.0167, "Adding one slice") \
    X(ELASTIC_SET_UP, 0.1492, "Dividing the tokens") \
    X(ELASTIC_ALONE, 1.022, "A factor: even shares keep CTAs in step, so that their requests merge") \
    X(ELASTIC_IN_CLUSTER, 1.025, "The same, in a cluster") \
    X(ELASTIC_GROUPS, 0.9704, "The same, for experts") \
    X(WIDENED_MMA, 0.0006274, "A step of a block of narrow weights, for each token") \
    X(WIDENED_MMA_POWER, 0.0004406, "More, when every SM is busy") \
    X(WIDENING, 0.02319, "Of that step") \
    X(WIDENING_INSTRUCTION, 0.01151, "More, for each that a pair of weights takes") \
    X(WIDENING_STAGE, 0.02812, "A consumer's turn to the next stage") \
    X(WIDENING_BESIDE_MMA, 0.2764, "The share that the MMAs do not hide") \
    X(MMA_BESIDE_WIDENING, 0.3092, "And the other way round") \
    X(LONE_WIDENING, 0.9167, "A factor, as one consumer sees it") \
    X(LONE_STAGE, 0.02182, "The next stage, as one consumer sees it") \
    X(CODE_LATENCY, 0.337, "Of a stage of narrow weights") \
    X(CODES_RECEIVED, 6.666e-05, "For each 128 bytes of it") \
    X(SHORT_CODE_ROW, 0.001615, "More, for a row of under 128 bytes") \
    X(TOKENS_COPIED, 0.0016, "More, for a row that threads gather") \
    X(CODES_FROM_L2, 0.0009545, "For each 128 bytes, when every SM asks") \
    X(CODE_BYTES, 1.24, "A factor on DRAM's time, for their scales") \
    X(FEW_READERS, 0.167, "The share of DRAM's rate that idle SMs lose") \
    X(TWO_STAGES, 0.05008, "The share lost where only two stages fit") \
    X(WIDE_TEAMS, 0.08957, "The share that teams lose on more than 64 tokens") \
    X(UNEVEN_HALVES, 0.05079, "The share that clusters of 3, 5, 6 or 7 half CTAs lose to crowding") \
    X(TEAM_HANDOVER, 0.001499, "Two consumers' sums meet") \
    X(TEAM_SUMS, 1.899, "More, for 128x256 of them") \
    X(WIDENED_SPLIT, 0.007931, "Within a cluster") \
    X(WIDENED_PARTIAL_SUMS, 6.692, "Sending a tile of 128x256 to its peers") \
    X(WIDENED_REDUCTION, 1.383, "Through workspace") \
    X(WIDENED_LAUNCH, 1.496, "Until the first stage has landed") \
    X(FIRST_STAGE, 6.343e-07, "More, for each of its bytes") \
    X(NO_ROOM, 0.04743, "The next kernel cannot start beside it") \
    X(WIDENED_MULTICAST, 0.1731, "The cluster's barrier") \
    X(WIDENED_LAST_EPILOGUE, 1.613, "Storing a last tile of 128x256") \
    X(WIDENED_EPILOGUE, 1.861, "Between two tiles") \
    X(WIDENED_DEFERRED_EPILOGUE, 1.7, "The same, with deferred stores") \
    X(WIDENED_NEXT_TILE, 0.01756, "More, whatever their size") \
    X(HALF_HIDDEN, 3.569, "A factor on both, beside another CTA")
/* clang-format on */
