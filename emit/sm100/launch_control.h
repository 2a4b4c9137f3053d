/*
 * Cluster launch control. The grid has a cluster for each tile. A running cluster cancels one that
 * has not started, and computes its tile. A request may fail while tiles remain: those then start
 * as clusters of their own, so failure means only that this one is done.
 */
#pragma once

#include "emit/cta/kernel.h"

void scheduler(Emit *e, const Kernel *k);

/* The ways in which a role learns its next tile from the scheduler. */
void read_reply(Emit *e, const Kernel *k, const Tile *tile);
void read_reply_and_clear(Emit *e, const Kernel *k, const Tile *tile);
void read_reply_and_want_more(Emit *e, const Kernel *k, const Tile *tile);
