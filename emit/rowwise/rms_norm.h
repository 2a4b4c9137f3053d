/* RMSNorm's arithmetic, on words of two bf16 or f16 values. */
#pragma once

#include "emit/ptx/entry.h"

void add_squares(Emit *e, DataType type, Val words, Val total);

/* What a row is multiplied by, from the sum of all its squares. */
Val reciprocal_rms(Emit *e, const Entry *entry, Val squares, Val length);

/* Rounds as Hugging Face does: after the weight, and before it too unless it has an offset. */
void normalize(Emit *e, DataType type, Val words, Val factor, Val weights, float offset);
