/* From sums to stored outputs, a warp at a time. Every target's main loop ends here. */
#pragma once

#include "emit/epilogue/subtile.h"

/*
 * A role that holds accumulators opens one finisher, after pdl_wait. For each tile it calls
 * begin_tile, runs or awaits the main loop, and calls the next three in order. Split-K and both
 * store paths happen behind these calls.
 */
Finisher epilogue_open(Emit *e, const Kernel *k);
void epilogue_begin_tile(Emit *e, Finisher *f, const Tile *tile);
void epilogue_end_main_loop(Emit *e, const Finisher *f);
/* `sums` is 16 rows of the tile from `row`, and any width that is whole steps and maybe a tail. */
void epilogue_take_sums(Emit *e, const Finisher *f, const Tile *tile, Val sums, Val row,
                        Val column);
void epilogue_end_tile(Emit *e, const Finisher *f, const Tile *tile);
void epilogue_close(Emit *e, const Finisher *f);
