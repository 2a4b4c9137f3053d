#include "emit/sm100/queue.h"

void queue_set_up(Emit *e, const Kernel *k, const Queue *queue)
{
    init_barriers(e, k, queue->full, queue->depth, V(queue->full_arrivals));
    init_barriers(e, k, queue->empty, queue->depth, V(queue->empty_arrivals));
}

QueueSlot queue_slot(Emit *e, const Kernel *k, const Queue *queue, Val nth)
{
    LET(e, slot, rem(nth, queue->depth));
    return (QueueSlot){
        .index = slot,
        .full = mad(slot, BARRIER_BYTES, reserved(k, queue->full)),
        .empty = mad(slot, BARRIER_BYTES, reserved(k, queue->empty)),
        .lap = rem(quot(nth, queue->depth), 2),
    };
}

void await_empty(Emit *e, QueueSlot slot)
{
    await(e, slot.empty, bxor(slot.lap, 1));
}

void count_item(Emit *e, const Queue *queue, Val count)
{
    set(e, count, choose(eq(count, 2 * queue->depth - 1), 0, add(count, 1)));
}
