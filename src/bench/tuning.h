/* From a shape to the kernels worth timing, and from their times to a row of a tuning table. */
#pragma once

#include "src/bench/bench.h"
#include "src/config/span.h"
#include "src/config/table.h"

/* Adds the shape itself, for the automatic choice, and up to `most` other distinct kernels. */
Status tuning_add_candidates(const Method *method, const Card *card, const BenchCase *shape,
                             int most, Cases *cases, Error *err);

/* The fastest result that passed its check, or NULL. */
const Result *tuning_winner(const Result *results, int count);

/*
 * The shape's problem with the winner's choices. Unless the shape gives M_end, the row holds from
 * just above M/2 up to M: a tile that covers M rows covers fewer too.
 */
Config tuning_row(const Config *shape, const Config *winner);

/*
 * Writes the text that `table` was read from, with `row` placed so that it is the one chosen for
 * its top M. A row of the same range gives way to it, and leaves its comments.
 */
void tuning_add_row(Span text, const Table *table, const Config *row, Text *out);
