#include "src/bench/routing.h"

#include "src/base/math.h"
#include "src/check/random.h"

static int draw_expert(Random *random, int experts, bool skewed)
{
    int hot = CEIL_DIV(experts, 10);
    if (!skewed || hot == experts)
        return random_int(random, 0, experts - 1);
    return random_one_in(random, 5) ? random_int(random, hot, experts - 1)
                                    : random_int(random, 0, hot - 1);
}

static bool has_picked(const Array *ids, int64_t token, int64_t picks, int expert)
{
    for (int64_t pick = 0; pick < picks; pick++)
        if (array_get(ids, 0, token, pick) == expert)
            return true;
    return false;
}

static void draw_ids(Array *ids, Random *random, int experts, bool skewed)
{
    for (int64_t token = 0; token < ids->rows; token++) {
        for (int64_t pick = 0; pick < ids->columns; pick++) {
            int expert = draw_expert(random, experts, skewed);
            while (pick < experts && has_picked(ids, token, pick, expert))
                expert = draw_expert(random, experts, skewed);
            array_set(ids, 0, token, pick, expert);
        }
    }
}

static void add_to(Array *offsets, int expert, double rows)
{
    array_set(offsets, 0, 0, expert, array_get(offsets, 0, 0, expert) + rows);
}

static void draw_offsets(Array *offsets, Random *random, int64_t rows, bool skewed)
{
    int experts = (int)offsets->columns;
    for (int expert = 0; expert < experts; expert++)
        array_set(offsets, 0, 0, expert, 0);
    for (int64_t row = 0; row < rows; row++)
        add_to(offsets, draw_expert(random, experts, skewed), 1);
    for (int expert = 1; expert < experts; expert++)
        add_to(offsets, expert, array_get(offsets, 0, 0, expert - 1));
}

void routing_draw(Trial *trial, bool skewed)
{
    Random random = random_stream(trial->spec.seed, 0);
    if (trial->config.kind == KIND_MOE && !trial->config.use_expert_map)
        draw_ids(&trial->arrays[TENSOR_TOPK_IDS], &random, trial->config.num_experts, skewed);
    if (trial->config.kind == KIND_GROUPED)
        draw_offsets(&trial->arrays[TENSOR_OFFSETS], &random, trial->spec.m, skewed);
}

static bool is_live(const Trial *trial, int expert)
{
    const Array *ids = &trial->arrays[TENSOR_TOPK_IDS], *ends = &trial->arrays[TENSOR_OFFSETS];
    if (ends->memory)
        return array_get(ends, 0, 0, expert) > (expert ? array_get(ends, 0, 0, expert - 1) : 0);
    for (int64_t token = 0; token < ids->rows; token++)
        if (has_picked(ids, token, ids->columns, expert))
            return true;
    return false;
}

Load routing_load(const Trial *trial)
{
    const Array *ids = &trial->arrays[TENSOR_TOPK_IDS], *a = &trial->arrays[TENSOR_A];
    Load load = {trial->spec.batch * a->rows * MAX(ids->columns, 1), 1};
    if (!ids->memory && !trial->arrays[TENSOR_OFFSETS].memory)
        return load;
    int live = 0;
    for (int expert = 0; expert < trial->config.num_experts; expert++)
        live += is_live(trial, expert);
    load.live_share = (double)live / trial->config.num_experts;
    return load;
}
