/* The short queues beside the pipeline: of accumulators, and of the scheduler's replies. */
#pragma once

#include "emit/cta/kernel.h"

/* The slot of a queue that its `nth` item passes through. */
typedef struct {
    Val index, full, empty;
    Val lap; /* the parity on which it is full; it was empty on the other */
} QueueSlot;

QueueSlot queue_slot(Emit *e, const Kernel *k, const Queue *queue, Val nth);
void queue_set_up(Emit *e, const Kernel *k, const Queue *queue);
void await_empty(Emit *e, QueueSlot slot);
/* Adds one to a count of items, which starts again where slot and parity do. */
void count_item(Emit *e, const Queue *queue, Val count);
