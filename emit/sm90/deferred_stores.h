/* Deferred stores: a finished tile leaves while the tensor cores work on the next. */
#pragma once

#include "emit/epilogue/subtile.h"
#include "emit/sm90/wgmma.h"

/* Finished outputs, which wait in registers and leave a subtile at a time. */
typedef struct {
    const Consumer *consumer;
    const EpilogueWarp *epilogue;
    Tile tile;
    Val words, next_subtile, is_filled;
} DeferredStores;

DeferredStores deferred_open(Emit *e, const Consumer *c, const EpilogueWarp *w);
void deferred_fill(Emit *e, const DeferredStores *b, const Tile *tile);
/* During the main loop of `tile`: stores one subtile, or `all` that are left. */
void deferred_store_next(Emit *e, const DeferredStores *b, const Tile *tile, Val all);
void deferred_store_last(Emit *e, const DeferredStores *b);
