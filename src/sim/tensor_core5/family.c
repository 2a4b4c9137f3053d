/* The tcgen05 instructions, and the state that they keep in CTAs and warps. */
#include "src/sim/tensor_core5/tcgen05.h"

const Opcode tcgen05_opcodes[] = {
    {"tcgen05.alloc", tensor_decode_allocation, 100, TENSOR_ALLOC},
    {"tcgen05.dealloc", tensor_decode_allocation, 100, TENSOR_DEALLOC},
    {"tcgen05.relinquish_alloc_permit", tensor_decode_allocation, 100, TENSOR_RELINQUISH},
    {"tcgen05.ld", tensor_decode_transfer, 100, TENSOR_LOAD},
    {"tcgen05.st", tensor_decode_transfer, 100, TENSOR_STORE},
    {"tcgen05.wait::ld", tensor_decode_wait, 100, TENSOR_LOAD},
    {"tcgen05.wait::st", tensor_decode_wait, 100, TENSOR_STORE},
    {"tcgen05.fence::before_thread_sync", tensor_decode_fence, 100, FENCE_BEFORE},
    {"tcgen05.fence::after_thread_sync", tensor_decode_fence, 100, FENCE_AFTER},
    {"tcgen05.commit", tensor_decode_commit, 100, 0},
    {"tcgen05.cp", tensor_decode_copy, 100, 0},
    {"tcgen05.mma", tensor_decode_mma, 100, 0},
    {NULL, NULL, 0, 0},
};

void tensor_check_target(const Decoder *decoder)
{
    if (!decoder->target.suffix || decoder->target.sm >= 120)
        decode_fail(decoder, "it needs a target such as sm_100a, sm_100f or sm_103a");
}

void *tensor_decode_group(Decoder *decoder, size_t form_bytes)
{
    tensor_check_target(decoder);
    GroupForm *form = decode_form(decoder, form_bytes);
    form->group = 1 + (uint32_t)decode_required_choice(decoder, "cta_group::1|cta_group::2");
    return form;
}

uint32_t tensor_group(const Step *step)
{
    uint32_t group = ((const GroupForm *)step->instr->form)->group;
    TensorCta *tensor = tensor_cta(step->cta);
    if (tensor->group && tensor->group != group)
        step_fail(step, FAULT_ILLEGAL, "the kernel has already used .cta_group::%u", tensor->group);
    if (step->cluster->cta_count % group != 0)
        step_fail(step, FAULT_ILLEGAL, "a cluster of %u CTAs is not made of pairs",
                  step->cluster->cta_count);
    tensor->group = group;
    return group;
}

TensorCta *tensor_cta(Cta *cta)
{
    if (!cta->tensor)
        cta->tensor = heap_alloc(&cta->cluster->heap, sizeof *cta->tensor);
    return cta->tensor;
}

TensorWarp *tensor_warp(const Step *step)
{
    Warp *warp = step->warp;
    if (!warp->tensor) {
        warp->tensor = heap_alloc(&step->cluster->heap, sizeof *warp->tensor);
        warp->tensor->ordered = cluster_new_clock(step->cluster);
    }
    return warp->tensor;
}

Cta *tensor_member(Cta *cta, uint32_t group, uint32_t index)
{
    return &cta->cluster->ctas[cta->rank - cta->rank % group + index];
}
