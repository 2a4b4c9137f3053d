#include "src/plan/select/choose.h"

#include <stdio.h>

#include "src/plan/gemm/kernel.h"
#include "src/plan/gemm/launch.h"
#include "src/plan/gemm/problem.h"
#include "src/plan/gemm/repack.h"
#include "src/plan/sm100/planner.h"
#include "src/plan/sm80/planner.h"
#include "src/plan/sm90/planner.h"
#include "src/plan/sm90/small_m.h"

enum { PROPOSALS = 6 };

const FamilyPlanner *family_planner(Target target)
{
    static const FamilyPlanner *const planners[] = {
        [FAMILY_SM80] = &sm80_planner,
        [FAMILY_SM90] = &sm90_planner,
        [FAMILY_SM100] = &sm100_planner,
    };
    return planners[target_info(target)->family];
}

/* Resolves `choice`, and leaves the config as it was if that is refused. */
static Status attempt(Planning *p, const Config *choice, const char *reason)
{
    Config asked = *p->config;
    const char *reasons[FIELD_COUNT] = {0};
    Planning trial = *p;
    trial.reasons = reasons;

    *p->config = *choice;
    Status status = resolve_kernel(&trial);
    if (status) {
        *p->config = asked;
        return status;
    }
    FOR_CHOICES(field) {
        bool proposed = config_is_set(choice, field) && !config_is_set(&asked, field);
        if (p->reasons)
            p->reasons[field] = proposed ? reason : reasons[field];
    }
    return SM100EMIT_OK;
}

static Status from_table(Planning *p, const TableRow *row)
{
    Config choice = *p->config;
    FOR_CHOICES(field)
        if (!config_is_set(&choice, field))
            config_copy_field(&choice, &row->config, field);
    snprintf(p->plan->origin, sizeof p->plan->origin, "the tuning table's row at %s:%d",
             row->config.source, row->line);

    Status status = choice.mma_shape.m == AUTO ? REFUSE(p, FIELD_MMA_SHAPE, "a row must name one")
                                               : attempt(p, &choice, "from the tuning table");
    if (status && p->err) {
        Error cause = *p->err;
        fail(p->err, status, "%s:%d: this row cannot run: %s", row->config.source, row->line,
             cause.message);
        p->err->line = row->line;
    }
    return status;
}

static Status from_small_m_rule(Planning *p)
{
    Config choice = *p->config;
    TRY(plan_swap_ab_small_m(&choice, p->options.device, p->err));
    strcpy(p->plan->origin, "the swapAB_smallM rule");
    TRY(attempt(p, &choice, "by the swapAB_smallM rule"));
    /* The choices now stand in the config, which no longer needs the rule. */
    p->config->planner = AUTO;
    p->config->prioritize_compute_over_ctas = false;
    return SM100EMIT_OK;
}

static Status from_model(Planning *p)
{
    Config proposals[PROPOSALS], problem = *p->config;
    Planning proposer = *p;
    proposer.config = &problem;
    propose_repacks(&proposer);
    int count = p->family->propose(&proposer, proposals, PROPOSALS);
    strcpy(p->plan->origin,
           p->options.table ? "the planner: no row of the tuning table fits" : "the planner");
    for (int i = 0; i < count; i++)
        if (!attempt(p, &proposals[i], "expected to be fastest"))
            return SM100EMIT_OK;
    if (count)
        return attempt(p, &proposals[0], NULL);
    return REFUSE(p, FIELD_MMA_SHAPE, "no tile suits the other choices; name one, or drop them");
}

static Status choose_and_resolve(Planning *p)
{
    Config *c = p->config;
    if (c->prioritize_compute_over_ctas && c->planner == PLANNER_COST_MODEL)
        return REFUSE(p, FIELD_PRIORITIZE_COMPUTE_OVER_CTAS, "needs planner = swapAB_smallM");
    if (c->planner == PLANNER_SMALL_M || c->prioritize_compute_over_ctas)
        return from_small_m_rule(p);
    if (c->mma_shape.m != AUTO) {
        strcpy(p->plan->origin, "the config");
        return resolve_kernel(p);
    }
    const TableRow *row = p->options.table ? table_find(p->options.table, c) : NULL;
    return row ? from_table(p, row) : from_model(p);
}

Status plan_gemm(Planning *p)
{
    Gemm gemm;
    p->gemm = &gemm;
    Status status = resolve_problem(p);
    status = status ? status : choose_and_resolve(p);
    if (!status)
        add_gemm_launches(p);
    p->gemm = NULL;
    return status;
}
