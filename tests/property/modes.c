#include "tests/property/modes.h"

#include "emit/emit.h"
#include "src/cli/ptxas.h"

static Result conclude(const Subject *subject, Status status, const Error *err,
                       const Verdict *verdict)
{
    Result result = {.failed = status || !verdict_passed(verdict), .status = status};
    if (result.failed)
        subject_write_failure(subject, status ? err : NULL, verdict, &result.report);
    else if (kind_is_one_gemm(subject->config.kind)) /* a layer's inner rounding may use it all */
        result.tolerance_used = verdict->tolerance_used;
    return result;
}

Result mode_run(const Draw *draw, Where where)
{
    Subject subject = {.config = draw->config, .one_call = draw->one_call, .where = where};
    Verdict verdict = {0};
    Error err;
    Status status = subject_open(&subject, &err);
    if (!status)
        status = subject_check(&subject, &draw->spec, &verdict, &err);
    Result result = conclude(&subject, status, &err, &verdict);
    subject_close(&subject);
    return result;
}

/* Adds each line of ptxas's log that tells of a spill or of slow code, and says if there is one. */
static bool complains(char *log, Text *report)
{
    for (char *line; (line = strsep(&log, "\n"));) {
        bool spills = strstr(line, "spill") && !strstr(line, " 0 bytes spill stores");
        if (spills || strstr(line, "warning") || strstr(line, "C75") || strstr(line, "Performance"))
            text_printf(report, "  %s\n", line);
    }
    return report->length;
}

Result mode_assemble(const Draw *draw, Where where)
{
    (void)where;
    Plan plan;
    Text ptx = {0}, cubin = {0}, log = {0};
    Error err;
    Result result = {.status = plan_make(&plan, &draw->config, NULL, &err)};
    if (!result.status)
        result.status = emit_ptx(&plan, &ptx, &err);
    if (!result.status)
        result.status = ptxas_assemble_logged(ptx.data, &cubin, &log, &err);
    if (result.status)
        text_printf(&result.report, "  %s\n", err.message);
    result.failed = complains(log.data, &result.report);
    text_free(&ptx);
    text_free(&cubin);
    text_free(&log);
    return result;
}

/* Leaves the output's bytes, guard bands and all, in `output`. */
static Result run_and_keep(const Draw *draw, Where where, Text *output)
{
    Subject subject = {.config = draw->config, .where = where};
    Trial trial = {0};
    Verdict verdict = {0};
    Error err;
    Status status = subject_open(&subject, &err);
    if (!status)
        status = subject_prepare(&subject, &draw->spec, &trial, &err);
    if (!status)
        status = trial_run(&trial, subject.kernel, &verdict, &err);
    const Array *c = &trial.arrays[TENSOR_C];
    text_append(output, c->memory ? (const char *)c->memory : "", c->memory ? c->bytes : 0);
    Result result = conclude(&subject, status, &err, &verdict);
    trial_free(&trial);
    subject_close(&subject);
    return result;
}

Result mode_bits(const Draw *draw, Where where)
{
    (void)where;
    Text simulated = {0};
    Text real = {0};
    Result result = run_and_keep(draw, WHERE_SIM, &simulated);
    if (result.failed)
        text_add(&result.report, "  (in the simulator)\n");
    else
        result = run_and_keep(draw, WHERE_GPU, &real);
    for (size_t i = 0; i < real.length && !result.failed; i++) {
        result.failed = real.data[i] != simulated.data[i];
        if (result.failed)
            text_printf(&result.report, "  byte %zu is %#x on the GPU and %#x in the simulator\n",
                        i, (uint8_t)real.data[i], (uint8_t)simulated.data[i]);
    }
    text_free(&simulated);
    text_free(&real);
    return result;
}
