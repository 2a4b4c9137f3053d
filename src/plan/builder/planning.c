#include "src/plan/builder/planning.h"
#include "src/base/hash.h"
#include "src/plan/spec/contract_write.h"

void planning_init(Planning *p, Plan *plan, Config *config, const FamilyPlanner *family,
                   const PlanOptions *options, Error *err)
{
    *p = (Planning){.plan = plan, .config = config, .family = family, .err = err};
    p->contract = plan ? &plan->contract : NULL;
    p->target = target_info(config->target);
    if (options)
        p->options = *options;
    if (!p->options.device)
        p->options.device = &p->target->device;
    for (int arg = 0; arg < ARG_COUNT; arg++)
        p->bindings[arg] = UNBOUND;
}

void settle(Planning *p, Field field, int value, const char *reason)
{
    settle_shape(p, field, (Shape){value, 0, 0}, reason);
}

void settle_shape(Planning *p, Field field, Shape value, const char *reason)
{
    if (!field_is_auto(p->config, field))
        return;
    memcpy(FIELD_IN(p->config, field), &value, field_info[field].size);
    if (p->reasons)
        p->reasons[field] = reason;
}

Status not_applicable(Planning *p, Field field, int usual, const char *because)
{
    int *member = FIELD_IN(p->config, field);
    if (*member != AUTO && *member != usual)
        return REFUSE(p, field, "%s; leave it out", because);
    *member = AUTO;
    return SM100EMIT_OK;
}

Status require_pdl(Planning *p)
{
    if (target_has(p, HAS_PDL))
        return SM100EMIT_OK;
    return not_applicable(p, FIELD_PDL_LEVEL, PDL_OFF, "dependent launch needs sm_90 or later");
}

int registers_each(int warps, int ctas_per_sm)
{
    enum { SCHEDULER_REGISTERS = 512 }; /* for each lane of one of the SM's four schedulers */
    return MIN(SCHEDULER_REGISTERS / CEIL_DIV(warps * ctas_per_sm, 4) / 8 * 8, 255);
}

Formula argument(Planning *p, Arg arg)
{
    int baked = arg == ARG_N ? p->config->n : arg == ARG_K ? p->config->k : AUTO;
    if (baked != AUTO)
        return f_int(p, baked);
    return p->bindings[arg] == UNBOUND ? formula_arg(p->contract, arg) : p->bindings[arg];
}

/* Of the fields that shape the kernel, and not of those that only steered the choices. */
static uint64_t kernel_hash(const Config *config)
{
    Config kernel = *config;
    kernel.m = kernel.m_end = kernel.batch_size = kernel.alignment = kernel.planner = AUTO;
    kernel.prioritize_compute_over_ctas = false;
    return config_hash(&kernel);
}

Launch *add_kernel(Planning *p, KernelKind kind, KernelSpec **spec)
{
    Plan *plan = p->plan;
    uint64_t deciding[] = {kernel_hash(p->config), (uint64_t)p->slice_tiles, p->offsets_ready};
    plan->hash = hash_bytes(deciding, sizeof deciding, plan->hash);

    Launch *launch = contract_add_launch(&plan->contract);
    *spec = &plan->kernels[launch - plan->contract.launches];
    (*spec)->kind = kind;
    return launch;
}

void pass_tensor(Planning *p, Launch *launch, Tensor tensor, unsigned parts)
{
    for (Part part = 0; part < PART_COUNT; part++) {
        if (part != PART_DATA && !(parts & 1U << part))
            continue;
        char name[2 * sizeof launch->params->name];
        stpcpy(stpcpy(name, tensor_name(tensor)), part_suffix(part));
        Formula value = argument(p, TENSOR_ARG(tensor, part));
        pass_param(p, launch, name, PARAM_U64, value);
    }
}

int reserve_shared(Gemm *g, int bytes, int alignment)
{
    int offset = ROUND_UP(g->reserved_bytes, alignment);
    g->reserved_bytes = offset + bytes;
    return offset;
}
