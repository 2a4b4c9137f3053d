/* The pipeline of stages that carries operands from the loading roles to the MMAs. */
#pragma once

#include "emit/cta/kernel.h"

/* A role's position in the pipeline. */
typedef struct {
    const Kernel *k;
    Val stage, phase;
} PipelineState;

/* A writer starts on phase 1, so that its first lap never waits. */
#define WRITER(e, name, k) const PipelineState name = STATE_OPEN(e, name, k, 1)
#define READER(e, name, k) const PipelineState name = STATE_OPEN(e, name, k, 0)
#define STATE_OPEN(e, name, k, phase) state_open(e, k, #name "_stage", #name "_phase", phase)
PipelineState state_open(Emit *e, const Kernel *k, const char *stage, const char *phase, int first);

void advance(Emit *e, PipelineState c);
void skip_stages(Emit *e, PipelineState c, Val count);

Val full(PipelineState c);
Val empty(PipelineState c);
/* Waits until the tensor cores may read the stage. */
void await_stage(Emit *e, PipelineState c);
/* A stage's `i`th K tile: its number in the pipeline, its operands, and its scales. */
Val slot(PipelineState c, int i);
Val slot_address(PipelineState c, int i);
Val slot_scales(PipelineState c, int i);

/*
 * Runs the body once for each of a tile's stages, and advances the state. In the body, `name.at`
 * is the state and `name.k` counts stages along K. In an unrolled pipeline the body is emitted once
 * for each stage, and `name.at.stage` is a constant.
 */
typedef struct {
    PipelineState at;
    Val k;
    PipelineState state;
    Val end;
    int copies;
} StageLoop;

#define FOR_STAGES(e, name, state, tile) \
    for (StageLoop name = stage_loop_open(e, state, tile); stage_loop_next(e, &(name));)
StageLoop stage_loop_open(Emit *e, PipelineState c, const Tile *tile);
bool stage_loop_next(Emit *e, StageLoop *loop);

/* A writer's last duty: once every stage is back, no peer will signal this CTA again. */
void drain(Emit *e, PipelineState writer);
