/* The mixture of experts: sort, gate and up, down, combine. */
#pragma once

#include "src/plan/layers/layer.h"

/* Sorts [rows][columns] keys into `bins`. Gives each bin's end, and the keys' rows in order. */
typedef struct {
    Buffer offsets, row_index;
    Buffer positions, weights; /* if the sort writes them */
} Sorted;

Status plan_moe(Planning *p);

Sorted add_sort(Planning *layer, Sort sort, Buffer keys, Size rows, int columns, Formula bins);

/* Opens the launch that writes the layer's output. The caller passes what it sums. */
Launch *add_combine(Planning *p, Combine combine, Formula columns);
