/* What an MLP block and an expert share: gate and up, then down. */
#pragma once

#include "src/plan/layers/layer.h"

typedef struct {
    Tensor values, bias, scales, zero_points, global, exceptions;
} Weights;

void declare_weights(Planning *p, Weights w, Formula rows, Formula depth);

Status resolve_feed_forward(Planning *p);
Planning *open_gate_and_up(Inner *inner, Planning *layer, Activations *x); /* x is then its C */
void quantize_hidden(Planning *layer, Activations *hidden);
Planning *open_down(Inner *inner, Planning *layer, const Activations *hidden, Buffer out);
