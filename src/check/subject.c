#include "src/check/subject.h"

#include <stdlib.h>

#include "src/base/math.h"
#include "src/config/field.h"
#include "src/config/write.h"
#include "src/sim/sim.h"

/*
 * A planned kernel gets few SMs, so that a small problem takes several waves. The one call plans
 * for the card that it finds, so it is shown all of the target's.
 */
static int simulated_sms(const Subject *subject, const TargetInfo *target)
{
    enum { FEW = 8 };
    if (subject->one_call)
        return target->device.sm_count;
    int count = FEW;
    for (int i = 0; subject->plan && i < subject->plan->contract.launch_count; i++) {
        Shape cluster = subject->plan->contract.launches[i].cluster;
        count = MAX(count, cluster.m * cluster.n * cluster.k);
    }
    return count;
}

static void configure_simulator(const Subject *subject, uint64_t seed)
{
    if (subject->where != WHERE_SIM)
        return;
    SimOptions options = {.seed = seed};
    if (subject->config.target != TARGET_NATIVE) {
        const TargetInfo *target = target_info(subject->config.target);
        options.major = target->capability / 10;
        options.minor = target->capability % 10;
        options.sm_count = simulated_sms(subject, target);
    }
    DRIVER_SYMBOL(subject->driver, sm100sim_configure)(&options);
}

static Status open_device(Subject *subject, Where where, Error *err)
{
    subject->where = where;
    TRY(driver_open(where == WHERE_SIM ? DRIVER_SIM : DRIVER_CUDA, &subject->driver, err));
    configure_simulator(subject, 0);
    TRY(context_adopt(subject->driver, &subject->card, err));
    TRY(card_settle_target(&subject->card, &subject->config, err));
    driver_select(subject->driver);
    return SM100EMIT_OK;
}

static Status find_device(Subject *subject, Error *err)
{
    if (subject->where != WHERE_ANY)
        return open_device(subject, subject->where, err);
    Status status = open_device(subject, WHERE_GPU, err);
    if (status == SM100EMIT_EMISSING && subject->config.target != TARGET_NATIVE)
        return open_device(subject, WHERE_SIM, err);
    return status;
}

/* As in emitting, only a native target is planned for the card that is present. */
Status subject_open(Subject *subject, Error *err)
{
    bool native = subject->config.target == TARGET_NATIVE;
    TRY(find_device(subject, err));
    if (subject->one_call)
        return subject->table ? sm100emit_use_table(subject->table, err) : SM100EMIT_OK;

    subject->plan = malloc(sizeof *subject->plan);
    if (!subject->plan)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    PlanOptions options = {.device = native ? &subject->card.device : NULL,
                           .table = subject->table};
    TRY(plan_make(subject->plan, &subject->config, &options, err));
    configure_simulator(subject, 0);
    return sm100emit_kernel_load(subject->plan, subject->ptx, &subject->kernel, err);
}

void subject_close(Subject *subject)
{
    sm100emit_kernel_free(subject->kernel);
    free(subject->plan);
    subject->kernel = NULL;
    subject->plan = NULL;

    /* The one call remembers a context's card, and the next subject may simulate another. */
    if (subject->one_call && subject->where == WHERE_SIM && subject->driver) {
        subject->driver->cuCtxSetCurrent(NULL);
        sm100emit_unload_all();
    }
}

Status subject_prepare(const Subject *subject, const Case *spec, Trial *trial, Error *err)
{
    const Plan *plan = subject->plan;
    configure_simulator(subject, spec->seed);
    TRY(plan ? trial_make(trial, &plan->config, &plan->contract, spec, err)
             : trial_make(trial, &subject->config, NULL, spec, err));
    return trial_upload(trial, subject->driver, err);
}

Status subject_check(const Subject *subject, const Case *spec, Verdict *verdict, Error *err)
{
    Trial trial;
    Status status = subject_prepare(subject, spec, &trial, err);
    if (!status)
        status = trial_run(&trial, subject->kernel, verdict, err);
    trial_free(&trial);
    return status;
}

static void write_indented(const char *text, Text *out)
{
    while (*text) {
        int length = (int)strcspn(text, "\n");
        text_printf(out, "  %.*s\n", length, text);
        text += length + (text[length] != '\0');
    }
}

/* The simulator's report can be longer than an Error holds. */
void subject_write_failure(const Subject *subject, const Error *err, const Verdict *verdict,
                           Text *out)
{
    if (!err) {
        verdict_write(verdict, out);
        return;
    }
    bool reported = err->status == SM100EMIT_EDRIVER && subject->driver && subject->driver->report;
    bool cut_short = strlen(err->message) + 1 == sizeof err->message;
    const char *report = reported && cut_short ? subject->driver->report() : "";
    write_indented(*report ? report : err->message, out);
}

void subject_write_command(const Subject *subject, const Case *spec, Text *out)
{
    bool from_table = subject->plan && subject->table && subject->table->count;
    const Config *config = from_table ? &subject->plan->config : &subject->config;
    text_add(out, "sm100emit check ");
    for (Field field = 0; field < FIELD_COUNT; field++) {
        if (field != FIELD_TARGET && !config_is_set(config, field))
            continue;
        text_printf(out, "%s=", config_key(field));
        config_write_value(config, field, out);
        text_add(out, " ");
    }
    case_write(spec, out);
    if (subject->one_call)
        text_add(out, " --one-call");
    if (subject->where != WHERE_ANY)
        text_add(out, subject->where == WHERE_SIM ? " --device sim" : " --device gpu");
}
