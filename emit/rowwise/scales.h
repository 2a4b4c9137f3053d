/* Finding, rounding and storing the scales of quantized rows. */
#pragma once

#include "emit/rowwise/worker.h"

typedef struct {
    const RowPass *plan;
    View scales;
    Val length; /* of a row of values */
    Val global; /* the one scale that the caller gives, or 1 */
} Scaler;

/* After the wait for inputs. */
Scaler scaler_open(Emit *e, const Worker *w, const RowPass *plan);

Val reciprocal(Emit *e, Val x);

/*
 * For values whose largest magnitude is `peak`: stores their scale if `stores`, and returns what
 * turns them into codes. They begin at `column`; past `row_length` they are a tile's padding.
 */
Val find_scale(Emit *e, const Scaler *s, Val peak, Val row, Val row_length, Val column, Val stores);
