#include "src/plan/gemm/cp_async.h"

enum {
    WIDEST_COPY = 16,
    WIDEST_STRIP = 128,
    NARROWEST_COPY = 4, /* that cp.async has */
    MANY_LOADS = 16,    /* for one thread and K tile */
    FEWEST_HELD = 4,
    MOST_HELD = 80,
    PART_REGISTERS = 24, /* to find a row among the parts */
};

static int grain_of(const Gemm *g, const Operand *o)
{
    int neighbours = g->epilogue.pair_distance * bits_of(o) / 8;
    return MIN(o->alignment, o->reordered && !o->k_major ? neighbours : WIDEST_COPY);
}

/* Whether a line of the tensor may end in the middle of a piece. */
static bool is_ragged(const Planning *p, const Operand *o, int piece)
{
    const Config *c = p->config;
    int length = o->k_major ? c->k : o->tensor == TENSOR_A ? AUTO : c->n;
    return length == AUTO || stored_length(o->format.type, length) * bits_of(o) / 8 % piece;
}

static CopyPlan share_lines(const Planning *p, const Operand *o, int threads)
{
    int line_bytes = o->panels * o->swizzle, strip = power_of_two_in(line_bytes, WIDEST_STRIP);
    CopyPlan plan = {.grain = grain_of(p->gemm, o)};
    /* Unlike cp.async, a load cannot stop short. */
    if (plan.grain < NARROWEST_COPY && is_ragged(p, o, plan.grain))
        plan.grain = MAX(bits_of(o) / 8, 1);
    plan.piece = MAX(plan.grain, NARROWEST_COPY);
    plan.across = strip / plan.piece;
    plan.down = threads / plan.across;
    plan.strips = line_bytes / strip;
    plan.rounds = CEIL_DIV(o->lines, plan.down);
    plan.held = plan.grain < plan.piece ? plan.strips * plan.piece / plan.grain : 0;
    plan.ragged = is_ragged(p, o, plan.piece);
    plan.skips_tests = plan.rounds * plan.strips * (plan.piece / plan.grain) > MANY_LOADS;
    return plan;
}

static int registers_for_sources(const Operand *o, const CopyPlan *plan)
{
    return (o->gathered || o->in_parts) && plan->rounds <= MANY_LOADS ? 2 * plan->rounds : 0;
}

static int registers_for_grains(const Gemm *g, const CopyPlan *plan)
{
    return plan->held * plan->rounds * g->k_group;
}

int cp_async_registers(const Planning *p, int warps)
{
    int sources = 0, grains = 0;
    for (const Operand *o = p->gemm->operands; o < p->gemm->operands + SIDES; o++) {
        if (o->loader != LOADER_CP_ASYNC)
            continue;
        CopyPlan plan = share_lines(p, o, warps * WARP);
        sources += registers_for_sources(o, &plan) + o->in_parts * PART_REGISTERS;
        grains += registers_for_grains(p->gemm, &plan);
    }
    return sources + MIN(grains, MOST_HELD);
}

int narrowest_grain(const Gemm *g)
{
    int grain = WIDEST_COPY;
    for (const Operand *o = g->operands; o < g->operands + SIDES; o++)
        grain = MIN(grain, grain_of(g, o));
    return grain;
}

Status plan_cp_async(Planning *p, int warps, int spare_registers)
{
    Config *c = p->config;
    Gemm *g = p->gemm;
    if (g->operands[weight_side(g)].loader == LOADER_CP_ASYNC && c->evict_weights) {
        if (c->line[FIELD_EVICT_WEIGHTS] != NOT_GIVEN)
            return REFUSE(p, FIELD_EVICT_WEIGHTS, "it is for weights that TMA loads; leave it out");
        c->evict_weights = false;
    }
    g->warps.cp_async = warps;
    g->pipeline.full_arrivals += warps * WARP;

    int grains = 0, one_round = 0;
    const Operand *weights = &g->operands[weight_side(g)];
    if (weights->in_parts && weights->loader == LOADER_CP_ASYNC)
        spare_registers -= PART_REGISTERS;
    for (Operand *o = g->operands; o < g->operands + SIDES; o++) {
        if (o->loader != LOADER_CP_ASYNC)
            continue;
        o->copy = share_lines(p, o, warps * WARP);
        int sources = registers_for_sources(o, &o->copy);
        o->copy.keeps_sources = sources && sources <= spare_registers;
        spare_registers -= o->copy.keeps_sources ? sources : 0;
        grains += registers_for_grains(g, &o->copy);
        one_round = MAX(one_round, o->copy.held);
    }
    int room = MIN(MAX(spare_registers, FEWEST_HELD), MOST_HELD);
    g->pipeline.staged_registers = MAX(MIN(grains, room), one_round);
    return SM100EMIT_OK;
}
