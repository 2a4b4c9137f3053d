/* A contract's tensor map, as the driver encodes it. */
#pragma once

#include "src/runtime/binding.h"
#include "src/runtime/driver.h"

typedef struct {
    int64_t address; /* that it was encoded with; 0 before that */
    bool empty;
    bool small; /* it spans under 128 KiB */
} MapState;

/* Encodes the map, or if `state` says that it has been, only moves it to its new address. */
Status tensor_map_update(const Driver *driver, int capability, const TensorMap *map,
                         const Binding *binding, CUtensorMap *encoded, MapState *state, Error *err);
