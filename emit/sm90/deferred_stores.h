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
void deferred_store_one(Emit *e, const DeferredStores *b, const Tile *tile);
/* `tile` is the one in hand, or NULL after the last. */
void deferred_store_all(Emit *e, const DeferredStores *b, const Tile *tile);
