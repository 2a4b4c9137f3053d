/* The steps from a config to a launch: plan, text, load. */
#include <stdlib.h>

#include "emit/emit.h"
#include "src/api/api.h"
#include "src/config/write.h"
#include "src/plan/plan.h"
#include "src/plan/spec/contract_write.h"
#include "src/runtime/card.h"
#include "src/runtime/launch.h"

static Status default_context(Context *context, Error *err)
{
    const Driver *driver = NULL;
    TRY(driver_current(&driver, err));
    return context_find(driver, NULL, NULL, context, err);
}

static Status make_plan(Plan *plan, Config config, const Table *table, Error *err)
{
    if (config.target != TARGET_NATIVE)
        return plan_make(plan, &config, &(PlanOptions){.table = table}, err);
    Context context;
    Card card;
    TRY(default_context(&context, err));
    TRY(card_describe(&context, &card, err));
    TRY(card_settle_target(&card, &config, err));
    return plan_make(plan, &config, &(PlanOptions){.device = &card.device, .table = table}, err);
}

Status sm100emit_plan_make(const Config *config, const Table *table, Plan **plan, Error *err)
{
    CLEAR_RESULT(plan);
    REQUIRE_POINTER(config);
    Plan *made = malloc(sizeof *made);
    if (!made)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    Status status = make_plan(made, *config, table, err);
    if (status)
        free(made);
    else
        *plan = made;
    return status;
}

void sm100emit_plan_free(Plan *plan)
{
    free(plan);
}

typedef Status Writer(const Plan *plan, Text *out, Error *err);

static Status write_string(Writer *write, const Plan *plan, char **text, Error *err)
{
    CLEAR_RESULT(text);
    REQUIRE_POINTER(plan);
    Text out = {0};
    Status status = write(plan, &out, err);
    if (!status && out.failed)
        status = fail(err, SM100EMIT_ENOMEM, "out of memory");
    if (status)
        text_free(&out);
    else
        *text = out.data;
    return status;
}

static Status write_choices(const Plan *plan, Text *out, Error *err)
{
    (void)err;
    text_printf(out, "# %s\n# chosen by: %s\n", plan->contract.launches[0].entry, plan->origin);
    Config config = plan->config;
    config.line[FIELD_TARGET] = GIVEN_AS_WORD; /* written even if it is the default */
    config_write(&config, plan->reasons, out);
    return SM100EMIT_OK;
}

static Status write_contract(const Plan *plan, Text *out, Error *err)
{
    (void)err;
    text_add(out, "{\n  \"config\": ");
    config_write_json(&plan->config, out);
    text_add(out, ",\n  \"origin\": ");
    text_json_string(out, plan->origin);
    text_add(out, ",\n");
    contract_write_json(&plan->contract, out);
    text_add(out, "}\n");
    return SM100EMIT_OK;
}

Status sm100emit_plan_ptx(const Plan *plan, char **text, Error *err)
{
    return write_string(emit_ptx, plan, text, err);
}

Status sm100emit_plan_explain(const Plan *plan, char **text, Error *err)
{
    return write_string(write_choices, plan, text, err);
}

Status sm100emit_plan_contract(const Plan *plan, char **text, Error *err)
{
    return write_string(write_contract, plan, text, err);
}

Status sm100emit_kernel_load(const Plan *plan, const void *image, LoadedPlan **kernel, Error *err)
{
    CLEAR_RESULT(kernel);
    REQUIRE_POINTER(plan);
    Context context;
    TRY(default_context(&context, err));
    return kernel_load(&context, plan, image, kernel, err);
}

void sm100emit_kernel_free(LoadedPlan *kernel)
{
    kernel_free(kernel);
}

const char *sm100emit_kernel_name(const LoadedPlan *kernel)
{
    return kernel ? kernel->contract.launches[0].entry : NULL;
}

Status sm100emit_workspace_size(const LoadedPlan *kernel, const Problem *problem, size_t *bytes,
                                Error *err)
{
    CLEAR_RESULT(bytes);
    REQUIRE_POINTER(kernel);
    Problem spare;
    TRY(problem_accept(&problem, &spare, err));
    *bytes = kernel_workspace_size(kernel, problem);
    return SM100EMIT_OK;
}

Status sm100emit_launch(const LoadedPlan *kernel, const Problem *problem, Error *err)
{
    REQUIRE_POINTER(kernel);
    Problem spare;
    TRY(problem_accept(&problem, &spare, err));
    return kernel_launch(kernel, problem, err);
}
