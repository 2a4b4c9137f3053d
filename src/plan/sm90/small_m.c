#include "src/plan/sm90/small_m.h"
#include "src/plan/spec/gemm.h"

static int width_by_rule(const Config *c, int tile_rows, int sm_count)
{
    int best = 0;
    int64_t best_waves = INT64_MAX, best_padded = 0;
    for (int width = 8; width <= 256; width += 8) {
        int64_t across = CEIL_DIV(MAX(c->m, 1), width), padded = across * width;
        int64_t waves = CEIL_DIV(across * CEIL_DIV(MAX(c->n, 1), tile_rows), sm_count);
        /* Of equal waves, the narrowest has the most CTAs. */
        if (waves < best_waves ||
            (waves == best_waves && c->prioritize_compute_over_ctas && padded < best_padded)) {
            best = width;
            best_waves = waves;
            best_padded = padded;
        }
    }
    return best;
}

Status plan_swap_ab_small_m(Config *c, const Device *device, Error *err)
{
    const TargetInfo *hopper = target_info(TARGET_SM90A);
    if (c->target != TARGET_SM90A)
        return config_refuse(c, FIELD_TARGET, err, "swapAB_smallM is a rule for sm_90a");
    if (c->m == AUTO || c->n == AUTO || c->k == AUTO)
        return config_refuse(c, FIELD_PLANNER, err, "swapAB_smallM needs M, N and K");
    if (c->mma_shape.m != AUTO || c->block_tile_shape.m != AUTO || c->swap_ab == false)
        return config_refuse(c, FIELD_PLANNER, err,
                             "swapAB_smallM picks the tile and swaps; leave out mma_shape, "
                             "block_tile_shape and swapAB");

    int input_bits = c->a_type == AUTO ? 16 : type_bits(c->a_type);
    int output_bytes = c->c_type == AUTO ? 2 : type_bits(c->c_type) / 8;
    int depth = K_TILE_BYTES * 8 / input_bits, k_tiles = CEIL_DIV(c->k, depth);
    c->num_consumer = MAX(c->num_consumer, 1);
    int rows = WGMMA_ROWS * c->num_consumer;
    int width = width_by_rule(c, rows, (device ? device : &hopper->device)->sm_count);

    c->swap_ab = true;
    c->mma_shape = (Shape){WGMMA_ROWS, width, depth / 4};
    c->block_tile_shape = (Shape){rows, width, depth};
    if (c->cluster_shape.m == AUTO)
        c->cluster_shape = (Shape){1, 1, 1};
    else /* the rule's cluster runs along the caller's M and N, and the kernel's is swapped */
        c->cluster_shape = (Shape){c->cluster_shape.n, c->cluster_shape.m, c->cluster_shape.k};
    if (c->k_group_size == AUTO)
        c->k_group_size = width <= 48 && k_tiles % 4 == 0   ? 4
                          : width <= 64 && k_tiles % 2 == 0 ? 2
                                                            : 1;
    if (c->num_pipeline_stages == AUTO) {
        int room = hopper->shared_bytes - 128 * rows * output_bytes;
        int stages = room / ((rows + width) * K_TILE_BYTES + 2 * BARRIER_BYTES);
        c->num_pipeline_stages = stages / c->k_group_size * c->k_group_size;
    }
    return SM100EMIT_OK;
}
