#include "emit/cta/pipeline.h"

PipelineState state_open(Emit *e, const Kernel *k, const char *stage, const char *phase, int first)
{
    PipelineState c = {.k = k};
    c.stage = ptx_var(e, stage, V(0));
    c.phase = ptx_var(e, phase, V(first));
    return c;
}

/* A pipeline without mbarriers has no phases. */
static void begin_lap(Emit *e, PipelineState c)
{
    if (!is_constant(c.phase))
        set(e, c.phase, bxor(c.phase, 1));
}

void advance(Emit *e, PipelineState c)
{
    set(e, c.stage, add(c.stage, 1));
    WHEN(e, eq(c.stage, c.k->stages)) {
        set(e, c.stage, 0);
        begin_lap(e, c);
    }
}

void skip_stages(Emit *e, PipelineState c, Val count)
{
    Val stages = c.k->stages;
    set(e, c.stage, add(c.stage, count));
    set(e, c.phase, bxor(c.phase, rem(quot(c.stage, stages), 2)));
    set(e, c.stage, rem(c.stage, stages));
}

Val full(PipelineState c)
{
    return mad(c.stage, BARRIER_BYTES, reserved(c.k, c.k->g->pipeline.full));
}

Val empty(PipelineState c)
{
    return mad(c.stage, BARRIER_BYTES, reserved(c.k, c.k->g->pipeline.empty));
}

void await_stage(Emit *e, PipelineState c)
{
    await(e, full(c), c.phase);
    if (c.k->g->warps.cp_async)
        op(e, "fence.proxy.async.shared::cta;");
}

Val slot(PipelineState c, int i)
{
    return mad(c.stage, c.k->g->k_group, i);
}

Val slot_address(PipelineState c, int i)
{
    const Gemm *g = c.k->g;
    return mad(c.stage, c.k->stage_bytes, add(c.k->smem, i * g->pipeline.tile_bytes));
}

Val slot_scales(PipelineState c, int i)
{
    const PipelinePlan *pipeline = &c.k->g->pipeline;
    return mad(slot(c, i), pipeline->scale_bytes, reserved(c.k, pipeline->scales));
}

StageLoop stage_loop_open(Emit *e, PipelineState c, const Tile *tile)
{
    StageLoop loop = {.at = c, .state = c, .end = tile->k_end};
    ptx_open_scope(e);
    loop.k = ptx_var(e, "k", tile->k_begin);
    ptx_open_while(e, "k", lt(loop.k, loop.end));
    return loop;
}

/* A tile may begin and end at any stage, so each copy asks whether its turn has come. */
static bool next_copy(Emit *e, StageLoop *loop)
{
    PipelineState c = loop->state;
    int stages = c.k->g->pipeline.stages;
    if (loop->copies > 0) {
        set(e, c.stage, loop->copies % stages);
        if (loop->copies == stages)
            begin_lap(e, c);
        ptx_close(e);
    }
    if (loop->copies == stages)
        return false;
    comment(e, "Stage $", loop->copies);
    ptx_open_if(e, both(eq(c.stage, loop->copies), lt(loop->k, loop->end)));
    loop->at.stage = V(loop->copies);
    return true;
}

bool stage_loop_next(Emit *e, StageLoop *loop)
{
    bool unrolled = loop->state.k->g->pipeline.unrolled;
    if (loop->copies > 0)
        set(e, loop->k, add(loop->k, 1));
    if (unrolled ? next_copy(e, loop) : loop->copies == 0)
        return ++loop->copies;
    if (!unrolled)
        advance(e, loop->state);
    ptx_close(e);
    ptx_close(e);
    return false;
}

void drain(Emit *e, PipelineState writer)
{
    comment(e, "Stay until every stage is back, so that no peer signals a CTA that has gone.");
    FOR(e, lap, 0, writer.k->stages, 1) {
        await(e, empty(writer), writer.phase);
        advance(e, writer);
    }
}
