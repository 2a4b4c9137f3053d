/* A kernel under test, on a GPU or in the simulator. */
#pragma once

#include "src/check/trial.h"
#include "src/plan/plan.h"
#include "src/runtime/card.h"
#include "src/runtime/context.h"

typedef enum { WHERE_ANY, WHERE_GPU, WHERE_SIM } Where;

/* The caller sets the first group of members, and subject_open the rest. */
typedef struct {
    Config config;
    const Table *table; /* or NULL */
    const char *ptx;    /* to run in place of the plan's own, or NULL */
    bool one_call;      /* goes through sm100emit_run, which plans for each problem */
    Where where;        /* WHERE_ANY becomes the GPU if it runs the target */

    const Driver *driver;
    Card card;
    Plan *plan; /* these two are NULL for `one_call` */
    sm100emit_kernel *kernel;
} Subject;

/* Finds the device, plans and loads. Call subject_close whether or not it fails. */
Status subject_open(Subject *subject, Error *err);
void subject_close(Subject *subject);

/* trial_make and trial_upload for this subject. In the simulator the seed also orders the warps. */
Status subject_prepare(const Subject *subject, const Case *spec, Trial *trial, Error *err);

/* Runs one case from start to end. */
Status subject_check(const Subject *subject, const Case *spec, Verdict *verdict, Error *err);

/* Indented lines on a failed subject_open or subject_check; `err` is NULL for a bad verdict. */
void subject_write_failure(const Subject *subject, const Error *err, const Verdict *verdict,
                           Text *out);

/* The `sm100emit check` line for the case, leaving out --ptx. */
void subject_write_command(const Subject *subject, const Case *spec, Text *out);
