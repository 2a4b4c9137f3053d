/* The ring of stages that carries operands from the loading roles to the MMAs. */
#pragma once

#include "emit/cta/kernel.h"

/* A role's position in the ring. */
typedef struct {
    const Kernel *k;
    Val stage, phase;
} Cursor;

/* A writer starts on phase 1, so that its first lap never waits. */
#define WRITER(e, name, k) const Cursor name = cursor_open(e, k, #name "_stage", #name "_phase", 1)
#define READER(e, name, k) const Cursor name = cursor_open(e, k, #name "_stage", #name "_phase", 0)
Cursor cursor_open(Emit *e, const Kernel *k, const char *stage, const char *phase, int first_phase);

void advance(Emit *e, Cursor c);
void skip_stages(Emit *e, Cursor c, Val count);

Val full(Cursor c);
Val empty(Cursor c);
/* Waits until the tensor cores may read the stage. */
void await_stage(Emit *e, Cursor c);
/* A stage's `i`th K tile: its number in the ring, its operands, and its scales. */
Val slot(Cursor c, int i);
Val slot_address(Cursor c, int i);
Val slot_scales(Cursor c, int i);

/*
 * Runs the body once for each of a tile's stages, and advances the cursor. In the body, `name.at`
 * is the cursor and `name.k` counts stages along K. In an unrolled ring the body is emitted once
 * for each stage, and `name.at.stage` is a constant.
 */
typedef struct {
    Cursor at;
    Val k;
    Cursor cursor;
    Val end;
    int copies;
} StageLoop;

#define FOR_STAGES(e, name, cursor, tile) \
    for (StageLoop name = stage_loop_open(e, cursor, tile); stage_loop_next(e, &(name));)
StageLoop stage_loop_open(Emit *e, Cursor c, const Tile *tile);
bool stage_loop_next(Emit *e, StageLoop *loop);

/* A writer's last duty: once every stage is back, no peer will signal this CTA again. */
void drain(Emit *e, Cursor writer);
