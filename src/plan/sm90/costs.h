/* The cost model's constants, mostly in microseconds. `./dev refit` writes the numbers. */
#pragma once

/* clang-format off */
#define SM90_COSTS(X) \
    X(MMA, 0.6055, "A K tile of 128x256, on the tensor cores") \
    X(MMA_AT_FULL_POWER, 0.1239, "More, when every SM is busy and the clock falls") \
    X(MMA_FP8, 0.01569, "More, for FP8") \
    X(MMA_ISSUE, 0.002202, "More, for each MMA of a k-block") \
    X(PROMOTION, 0.03035, "Adding up a K tile's FP8 products") \
    X(LONE_PROMOTION, 0.0529, "The same for 64 rows, with no one to overlap it") \
    X(BLOCK_SCALES, 0.03622, "More, to scale them") \
    X(TOKEN_BLOCK_SCALES, 0.2866, "More, if each column has its own") \
    X(SHARED_ROW, 0.0003246, "A row of 128 bytes, written to or read from shared memory") \
    X(LOAD_LATENCY, 0.8383, "Of a stage") \
    X(DRAM_LATENCY, 0.06587, "More, for weights that few CTAs share") \
    X(MULTICAST_LATENCY, 0.03435, "More, if those are multicast") \
    X(ROW_RECEIVED, 0.000886, "By TMA") \
    X(ROW_REQUESTED, 1.074e-05, "More, if this CTA asked for it") \
    X(SHORT_ROW, 0.003641, "More, if K ends within it") \
    X(ZERO_ROW, 0.002909, "More, if it lies past N") \
    X(LOAD_ISSUE, 0.00127, "Of a K tile's loads") \
    X(ELASTIC_BOXES, 0.0708, "More, in an elastic tile's small boxes") \
    X(MULTICAST_BOXES, 0.06136, "The same, when they are multicast") \
    X(ROW_FROM_L2, 0.002321, "When every SM asks for one of its own") \
    X(NEIGHBOURS, 10.33, "SMs whose requests for the same row merge into one") \
    X(NEIGHBOUR_PAIRS, 2.669, "The same for clusters of two") \
    X(NEIGHBOUR_CLUSTERS, 1.359, "And for larger ones") \
    X(WEIGHT_ROW, 0.9348, "What a row of weights counts beside one of tokens") \
    X(EDGE_RELIEF, 1.002, "The share of a load that is saved past M") \
    X(NARROW_TOKENS, 0.0006437, "More for a row of weights, beside at most 64 tokens of many") \
    X(ROW_TO_SM, 2.714e-05, "Whether or not it merges") \
    X(ROW_POWER, 1.735e-05, "The clock that the loads' power costs") \
    X(DRAM_BYTE, 2.969e-07, "Read once") \
    X(DRAM_POWER, 0.06523, "The share of DRAM's time that is never hidden") \
    X(WEIGHTS_READ_AGAIN, 0.1055, "Their share, if several CTAs read them") \
    X(TOKENS_READ_AGAIN, 0.4689, "Their share, for each further band of weights") \
    X(L2_HOLDS, 17.28, "Megabytes of tokens and outputs that stay in L2") \
    X(L2_LOSES, 27.87, "Megabytes more, by which none do") \
    X(IDLE_SMS, 0.1073, "The share of DRAM's rate that is lost when few SMs draw on it") \
    X(DEEP_PIPELINE, 0.02572, "The same, when its readers can drift apart") \
    X(UNEVEN_SMS, 0.04566, "The same, when some GPCs are crowded") \
    X(LARGE_CLUSTER, 0.006954, "The same in a larger one") \
    X(SHARED_TOKENS, 0.004965, "The same, if it multicasts tokens") \
    X(CROWDING, 1.843, "How much limits that are near each other add up") \
    X(LAST_EPILOGUE, 0.03512, "Storing a last tile of 128x256") \
    X(LAST_EPILOGUE_BUSY, 1.234, "More, when every SM does") \
    X(LAST_ACTIVATION, 0.03508, "More, for a gated activation's worth of work") \
    X(EPILOGUE, 1.394, "Between two tiles") \
    X(DEFERRED_EPILOGUE, 0.4621, "The same, with deferred stores") \
    X(HIDDEN_EPILOGUE, 0.006709, "The same in ping-pong") \
    X(PING_PONG_EPILOGUE, 1.299, "One consumer's, which the other's main loop must cover") \
    X(ACTIVATION, 1.27, "More, for a gated activation's worth of work") \
    X(SWAPPED_STORES, 0.7534, "Swapped outputs, from one warp at a time") \
    X(POOLED_STORES, 0.1264, "The same, from a warpgroup") \
    X(HALF_SECTOR_STORES, 0.9834, "Rows that end within a sector") \
    X(PART_LINE_STORES, 0.1582, "Rows that end within a line") \
    X(RESIDUAL_LOADS, 1.038, "Unless they are deferred") \
    X(VECTOR_LOADS, 0.7182, "Of a bias or scales") \
    X(SWAPPED_VECTORS, 0.4169, "More, if it is swapped") \
    X(TRANSPOSED_RESIDUAL, 0.8342, "More, if it is swapped") \
    X(OUTPUT_BYTE, 3.051e-07, "Into L2") \
    X(NEXT_TILE, 0.04442, "Finding it") \
    X(LAUNCH, 1.486, "Until the first stage has landed") \
    X(FIRST_ROW, 7.336e-05, "More, for each of its rows") \
    X(WIDE_TILE, 0.009256, "The next kernel cannot start beside it") \
    X(MULTICAST, 0.1308, "The cluster's barrier") \
    X(SPLIT, 0.06727, "Within a cluster") \
    X(PARTIAL_SUMS, 6.743, "Sending a tile of 128x256 to its peers") \
    X(REDUCING_LAUNCH, 0.4999, "Through workspace") \
    X(WORKSPACE_SUMS, 11.02, "Writing and reading a tile of 128x256, on every SM") \
    X(WORKSPACE_SLICE, 0.01379, "Adding one slice") \
    X(ELASTIC_SET_UP, 0.3618, "Dividing the tokens") \
    X(ELASTIC_ALONE, 1.022, "A factor: even shares keep CTAs in step, so that their requests merge") \
    X(ELASTIC_IN_CLUSTER, 1.025, "The same, in a cluster") \
    X(ELASTIC_GROUPS, 0.9822, "The same, for experts")
/* clang-format on */
