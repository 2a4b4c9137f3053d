/* The short queues beside the ring: of accumulators, and of the scheduler's replies. */
#include "emit/sm100/sm100.h"

void queue_set_up(Emit *e, const Kernel *k, const Queue *queue)
{
    init_barriers(e, k, queue->full, queue->depth, 1);
    init_barriers(e, k, queue->empty, queue->depth, queue->empty_arrivals);
}

Slot queue_slot(Emit *e, const Kernel *k, const Queue *queue, Val nth)
{
    LET(e, slot, rem(nth, queue->depth));
    return (Slot){
        .index = slot,
        .full = mad(slot, BARRIER_BYTES, reserved(k, queue->full)),
        .empty = mad(slot, BARRIER_BYTES, reserved(k, queue->empty)),
        .lap = rem(quot(nth, queue->depth), 2),
    };
}

void await_empty(Emit *e, Slot slot)
{
    await(e, slot.empty, bxor(slot.lap, 1));
}
