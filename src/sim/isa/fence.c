/* fence and membar. */
#include "src/sim/isa/groups.h"
#include "src/sim/isa/mbarrier.h"

static void run_fence(Step *step)
{
    warp_fence(step->warp, *(const Ordering *)step->instr->form);
}

static void decode_fence(Decoder *decoder)
{
    Ordering *ordering = decode_form(decoder, sizeof *ordering);
    decode_flag(decoder, "gl");
    *ordering = decode_ordering(decoder, (Ordering){true, true, true, .scope = SCOPE_GPU});
    ordering->only_shared =
        decode_flag(decoder, "sync_restrict::shared::cluster|sync_restrict::shared::cta");
    decode_operands(decoder, "");
    decoder->instr->run = run_fence;
}

enum { ALL_SPACES = -1, GLOBAL, OWN_SHARED, CLUSTER_SHARED };

/* A fence for .shared::cta covers what its own CTA did at home, and what the others did abroad. */
static void fence_own_shared(Clock *clock, const Cta *own)
{
    const Cluster *cluster = own->cluster;
    for (const Cta *cta = cluster->ctas; cta < cluster->ctas + cluster->cta_count; cta++) {
        Known how = cta == own ? KNOWN_ASYNC_SHARED : KNOWN_ASYNC_REMOTE;
        for (const Warp *warp = cta->warps; warp < cta->warps + cta->warp_count; warp++) {
            clock_fence_agent(clock, warp->agent, how);
            if (warp->copies)
                clock_fence_agent(clock, warp->copies->writer, how);
        }
    }
}

static void run_proxy_fence(Step *step)
{
    int spaces = *(const int *)step->instr->form;
    Clock *clock = &step->warp->clock;
    if (spaces == OWN_SHARED && !step->machine->lenient) {
        fence_own_shared(clock, step->cta);
    } else if (spaces != GLOBAL) {
        clock_fence(clock, KNOWN_ASYNC_SHARED);
        clock_fence(clock, KNOWN_ASYNC_REMOTE);
    }
    if (spaces == GLOBAL || spaces == ALL_SPACES)
        clock_fence(clock, KNOWN_ASYNC_GLOBAL);
    warp_tick(step->warp);
}

static void decode_proxy_fence(Decoder *decoder)
{
    int *spaces = decode_form(decoder, sizeof *spaces);
    *spaces = decode_choice(decoder, "global|shared::cta|shared::cluster");
    decode_operands(decoder, "");
    decoder->instr->run = run_proxy_fence;
}

static void run_init_fence(Step *step)
{
    mbarrier_fence_inits(step->warp);
}

static void decode_init_fence(Decoder *decoder)
{
    decode_require(decoder, "release");
    decode_require(decoder, "cluster");
    decode_operands(decoder, "");
    decoder->instr->run = run_init_fence;
}

const Opcode fence_opcodes[] = {
    {"fence", decode_fence, 70, 0},
    {"membar", decode_fence, 0, 0},
    {"fence.proxy.async", decode_proxy_fence, 90, 0},
    {"fence.mbarrier_init", decode_init_fence, 90, 0},
    {0},
};
