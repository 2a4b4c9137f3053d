/* CUDA contexts: which one a call belongs to, and what its card is. */
#ifndef RUNTIME_CONTEXT_H
#define RUNTIME_CONTEXT_H

#include "src/plan/target.h"
#include "src/runtime/driver.h"

typedef struct {
    const Driver *driver;
    CUcontext handle;
    unsigned long long id; /* a handle is reused after its context ends; this never is */
} Context;

typedef struct {
    char name[96];
    int capability;     /* 10 × major + minor */
    int driver_version; /* as cuDriverGetVersion gives it */
    Device device;      /* counting only the SMs that the context may use */
} Card;

/*
 * The stream's context. For a default stream it is the current one, unless there is none or `data`
 * lies on another device: then it is the primary context of data's device, or of the first.
 */
Status context_find(const Driver *driver, CUstream stream, const void *data, Context *context,
                    Error *err);

/* Makes the context current. Pass `pushed` on to context_leave, which restores the one before. */
Status context_enter(const Context *context, bool *pushed, Error *err);
void context_leave(const Context *context, bool pushed);

/* For a program that owns its thread: makes the default context current for good. */
Status context_adopt(const Driver *driver, Card *card, Error *err);

/* Lets go of the primary contexts that context_find retained. */
void context_release_all(void);

Status card_describe(const Context *context, Card *card, Error *err);

/* Replaces `native` with the card's target. Fails with EMISSING if the card cannot run it. */
Status card_settle_target(const Card *card, Config *config, Error *err);

#endif
