/* Tests of real kernels: in the simulator for each family, or with the argument `gpu` on the GPU.
 */
#pragma once

#include "src/check/subject.h"
#include "src/config/field.h"
#include "tests/check/support.h"

static Where where;
static Target target;

static inline bool on_gpu(void)
{
    return where == WHERE_GPU;
}

/* Bails out on a failure that leaves nothing to test. */
static inline void must(Status status, const Error *err)
{
    if (status)
        bail_out(err->message);
}

static inline Subject subject_of(const char *words, bool one_call)
{
    Subject subject = {.config = config_of(words), .one_call = one_call, .where = where};
    subject.config.target = target;
    return subject;
}

/* Explains a failure as a TAP comment. */
static inline bool went_well(const Subject *subject, const Case *spec, Status status,
                             const Error *err, const Verdict *verdict)
{
    if (!status && verdict_passed(verdict))
        return true;
    Text report = {0};
    subject_write_failure(subject, status ? err : NULL, verdict, &report);
    subject_write_command(subject, spec, &report);
    diag("%s", report.data);
    text_free(&report);
    return false;
}

static inline bool passes(const Subject *subject, const Case *spec)
{
    Verdict verdict;
    Error err;
    return went_well(subject, spec, subject_check(subject, spec, &verdict, &err), &err, &verdict);
}

static inline bool trial_passes(const Subject *subject, Trial *trial)
{
    Verdict verdict;
    Error err;
    Status status = trial_run(trial, subject->kernel, &verdict, &err);
    return went_well(subject, &trial->spec, status, &err, &verdict);
}

static inline void report(bool passed, const char *name)
{
    ok(passed, "%s: %s", config_word(FIELD_TARGET, (int)target), name);
}

/* One case through the one call. */
static inline void expect_right(const char *name, const char *words, Case spec)
{
    Subject subject = subject_of(words, true);
    Error err;
    spec.batch = MAX(spec.batch, 1);
    must(subject_open(&subject, &err), &err);
    report(passes(&subject, &spec), name);
    subject_close(&subject);
}

/* The arguments are `gpu` or `sim`, and then targets in place of the usual ones. */
static inline int test_each_target(int argc, char **argv, void (*test)(void))
{
    static const char *const families[] = {"target=sm_90a", "target=sm_100a", "target=sm_89"};
    static const char *const present[] = {"target=native"};
    where = argc > 1 && !strcmp(argv[1], "gpu") ? WHERE_GPU : WHERE_SIM;
    int count = argc > 2 ? argc - 2 : on_gpu() ? COUNT_OF(present) : COUNT_OF(families);
    for (int i = 0; i < count; i++) {
        const char *word = argc > 2 ? argv[2 + i] : on_gpu() ? present[i] : families[i];
        Subject probe = {.config = config_of(word), .one_call = true, .where = where};
        Error err;
        must(subject_open(&probe, &err), &err);
        target = probe.config.target;
        subject_close(&probe);
        test();
    }
    return done_testing();
}
