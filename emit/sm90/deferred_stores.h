/* Deferred stores: a finished tile leaves while the tensor cores work on the next. */
#pragma once

#include "emit/epilogue/subtile.h"
#include "emit/sm90/wgmma.h"

/* Finished outputs, which wait in registers and leave a step at a time. */
typedef struct {
    const Consumer *consumer;
    const Finisher *finisher;
    Tile tile;
    Val words, next_step, is_filled;
} Backlog;

Backlog backlog_open(Emit *e, const Consumer *c, const Finisher *f);
void backlog_fill(Emit *e, const Backlog *b, const Tile *tile);
void backlog_store_one(Emit *e, const Backlog *b, const Tile *tile);
/* `tile` is the one in hand, or NULL after the last. */
void backlog_store_all(Emit *e, const Backlog *b, const Tile *tile);
