/* Child processes, and memory that they share with their parent. */
#pragma once

#include <sys/types.h>

#include "src/base/error.h"

/* Zeroed, and backed only where it is touched; NULL on failure. */
void *shared_alloc(size_t bytes);
void shared_free(void *memory, size_t bytes);

/* Runs `job` in a child that does not outlive this process. */
Status process_start(void (*job)(void *context), void *context, pid_t *child, Error *err);

/* Waits for the child. Returns the signal that ended it, or 0. */
int process_finish(pid_t child);

/* Runs `job` in a child and passes on its status and message. Death by a signal is a failure. */
Status process_call(Status (*job)(void *context, Error *err), void *context, Error *err);
