/* From a config and a problem to the library's kernel for them. */
#pragma once

#include "src/runtime/kernel.h"

/* The context that a problem runs in. Here and below, it has passed problem_accept. */
Status dispatch_context(const Problem *problem, Context *context, Error *err);

/*
 * `config` may be NULL. Without a workspace, the kernel needs none if any kernel can do without.
 * Unless the stream is being captured, a stand-in may come in place of a kernel that is not loaded.
 */
Status dispatch(const Context *context, const Config *config, const Problem *problem,
                bool has_workspace, const LoadedPlan **kernel, Error *err);

/* Loads the best kernels for the problem with `m` rows, with and without a workspace. */
Status dispatch_preload(const Context *context, const Config *config, const Problem *problem, int m,
                        Error *err);
/* Later calls choose again, and so find what has been preloaded. */
void dispatch_forget_stand_ins(void);

/* The largest M that is given the same kernel as `m`, whatever the problem. */
int dispatch_last_alike(int m);

/* Later choices consult a copy of the table, which may be NULL. */
Status dispatch_use_table(const Table *wanted, Error *err);
