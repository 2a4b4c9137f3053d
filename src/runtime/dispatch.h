/* From a config and a problem to the library's kernel for them. */
#pragma once

#include "src/runtime/kernel.h"

/* The context that a problem runs in. Here and below, it has passed problem_accept. */
Status dispatch_context(const Problem *problem, Context *context, Error *err);

/* `config` may be NULL. Without a workspace, the kernel needs none if any kernel can do without. */
Status dispatch(const Context *context, const Config *config, const Problem *problem,
                bool has_workspace, const LoadedPlan **kernel, Error *err);

/* Later choices consult a copy of the table, which may be NULL. */
Status dispatch_use_table(const Table *wanted, Error *err);
