#include "src/plan/plan.h"

#include <inttypes.h>
#include <stdio.h>

#include "src/base/hash.h"
#include "src/plan/builder/keys.h"
#include "src/plan/gemm/repack.h"
#include "src/plan/layers/flatmm.h"
#include "src/plan/layers/mlp.h"
#include "src/plan/layers/moe.h"
#include "src/plan/layers/packing.h"
#include "src/plan/layers/rowwise.h"
#include "src/plan/select/choose.h"
#include "src/plan/spec/contract_write.h"

static Status plan_one_gemm(Planning *p)
{
    TRY(plan_gemm(p));
    declare_gemm_tensors(p);
    return SM100EMIT_OK;
}

static Status plan_rows(Planning *p)
{
    return config_is_packing(p->config) ? plan_packing(p) : plan_rowwise(p);
}

static Status (*const planners[])(Planning *p) = {
    [KIND_GEMM] = plan_one_gemm, [KIND_GROUPED] = plan_one_gemm, [KIND_FLATMM_SN] = plan_flatmm_sn,
    [KIND_MOE] = plan_moe,       [KIND_MLP] = plan_mlp,          [KIND_ROWWISE] = plan_rows,
};

/* The hash has taken in each kernel's config by now. With the contract, it ends each name. */
static Status seal_names(Plan *plan, Error *err)
{
    Contract *contract = &plan->contract;
    Text text = {0};
    contract_write_json(contract, &text);
    bool failed = text.failed;
    plan->hash = hash_bytes(text.data, text.length, plan->hash);
    text_free(&text);
    for (int i = 0; i < contract->launch_count; i++) {
        char *entry = contract->launches[i].entry;
        size_t length = strlen(entry);
        snprintf(entry + length, sizeof contract->launches->entry - length, "_%016" PRIx64,
                 plan->hash);
    }
    return failed ? fail(err, SM100EMIT_ENOMEM, "out of memory") : SM100EMIT_OK;
}

Status plan_make(Plan *plan, const Config *config, const PlanOptions *options, Error *err)
{
    if (config->target == TARGET_NATIVE)
        return config_refuse(config, FIELD_TARGET, err, "native needs a GPU; name a target");
    Config asked = *config; /* it may be the plan's own */
    memset(plan, 0, sizeof *plan);
    plan->config = asked;
    plan->ptx_version = target_info(asked.target)->ptx_version;
    contract_init(&plan->contract);

    Planning p;
    planning_init(&p, plan, &plan->config, family_planner(asked.target), options, err);
    p.reasons = plan->reasons;
    TRY(refuse_other_kinds_keys(&p));
    TRY(planners[asked.kind](&p));

    if (!may_use_ptx(&asked, plan->ptx_version))
        return REFUSE(&p, FIELD_CUDA_VERSION, "this kernel needs PTX %d.%d; try %s",
                      plan->ptx_version / 10, plan->ptx_version % 10,
                      config_word(FIELD_CUDA_VERSION, cuda_version_for(plan->ptx_version)));

    Contract *contract = &plan->contract;
    contract->n = asked.n;
    contract->k = asked.k;
    contract->max_sms = asked.max_sms;
    if (contract->overflowed)
        return fail(err, SM100EMIT_EINTERNAL, "the launch contract outgrew its tables");
    return seal_names(plan, err);
}

static bool gemms_sum_alike(const Gemm *a, const Gemm *b)
{
    bool same_tiles = a->tile.m == b->tile.m && a->tile.n == b->tile.n &&
                      a->swapped == b->swapped && a->k_group == b->k_group &&
                      a->split.reduction == b->split.reduction;
    bool is_whole = a->split.ways == 1 && a->k_teams == 1;
    return a->split.ways == b->split.ways && a->k_teams == b->k_teams &&
           (is_whole || (same_tiles && a->tile.k == b->tile.k)) &&
           a->schedule.slice_stages == b->schedule.slice_stages;
}

bool plans_sum_alike(const Plan *a, const Plan *b)
{
    bool alike = a->contract.launch_count == b->contract.launch_count;
    for (int i = 0; alike && i < a->contract.launch_count; i++) {
        const KernelSpec *x = &a->kernels[i], *y = &b->kernels[i];
        alike =
            x->kind == y->kind && (x->kind != KERNEL_GEMM || gemms_sum_alike(&x->gemm, &y->gemm));
    }
    return alike;
}

int plan_candidates(const Config *config, const PlanOptions *options, Config *out, int capacity)
{
    Config problem = *config;
    Planning p;
    if (config->target == TARGET_NATIVE || capacity < 1)
        return 0;
    planning_init(&p, NULL, &problem, family_planner(config->target), options, NULL);
    if (!kind_is_one_gemm(config->kind) || config->mma_shape.m != AUTO) {
        *out = *config;
        return 1;
    }
    if (resolve_problem(&p))
        return 0;
    propose_repacks(&p);
    return (p.family->explore ? p.family->explore : p.family->propose)(&p, out, capacity);
}
