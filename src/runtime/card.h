/* What a context's card is, and which targets it runs. */
#pragma once

#include "src/config/config.h"
#include "src/plan/spec/target.h"
#include "src/runtime/context.h"

typedef struct {
    char name[96];
    int capability;     /* 10 × major + minor */
    int driver_version; /* as cuDriverGetVersion gives it */
    Device device;      /* counting only the SMs that the context may use */
} Card;

/* All but `device.resident`, which can take a compile to learn. The context must be current. */
Status card_identify(const Context *context, Card *card, Error *err);
Status card_describe(const Context *context, Card *card, Error *err);

/*
 * Replaces `native` with the card's target, and names a driver so old that it limits the choices.
 * Fails with EMISSING if the card cannot run the target.
 */
Status card_settle_target(const Card *card, Config *config, Error *err);

/* For a program that owns its thread: makes the default context current for good. */
Status context_adopt(const Driver *driver, Card *card, Error *err);
