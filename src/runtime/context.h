/* CUDA contexts: which one a call belongs to, and what its card is. */
#pragma once

#include "src/runtime/driver.h"

typedef struct {
    const Driver *driver;
    CUcontext handle;
    unsigned long long id; /* a handle is reused after its context ends; this never is */
} Context;

/*
 * The stream's context. For a default stream it is the current one, unless there is none or `data`
 * lies on another device: then it is the primary context of data's device, or of the first.
 */
Status context_find(const Driver *driver, CUstream stream, const void *data, Context *context,
                    Error *err);

/* Makes the context current, then restores the one before and passes on the first failure. */
Status context_enter(const Context *context, bool *pushed, Error *err);
Status context_leave(const Context *context, bool pushed, Status status, Error *err);

/* Does `work` in the context, unseen by any graph capture that is under way. */
typedef Status SetUp(const Context *context, void *argument, Error *err);
Status context_set_up(const Context *context, SetUp *work, void *argument, Error *err);

/* False once the context was destroyed or reset, which took its modules with it. */
bool context_is_alive(const Context *context);

/* Lets go of the primary contexts that context_find retained. */
void context_release_all(void);
