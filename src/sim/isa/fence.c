/* fence and membar. */
#include "src/sim/isa/families.h"
#include "src/sim/isa/mbarrier.h"

static void run_fence(Step *step)
{
    warp_fence(step->warp, *(const Ordering *)step->instr->form);
}

static void decode_fence(Decoder *decoder)
{
    Ordering *ordering = decode_form(decoder, sizeof *ordering);
    decode_flag(decoder, "gl|sync_restrict::shared::cluster|sync_restrict::shared::cta");
    *ordering = decode_ordering(decoder, (Ordering){true, true, true, SCOPE_GPU});
    decode_operands(decoder, "");
    decoder->instr->run = run_fence;
}

enum { BOTH_SPACES = -1, ONLY_GLOBAL };

static void run_proxy_fence(Step *step)
{
    int spaces = *(const int *)step->instr->form;
    if (spaces != ONLY_GLOBAL)
        clock_fence(&step->warp->clock, KNOWN_ASYNC_SHARED);
    if (spaces <= ONLY_GLOBAL)
        clock_fence(&step->warp->clock, KNOWN_ASYNC_GLOBAL);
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
