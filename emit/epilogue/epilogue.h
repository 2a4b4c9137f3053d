/* From accumulators to stored outputs, a warp at a time. Every target's main loop ends here. */
#pragma once

#include "emit/epilogue/subtile.h"

/*
 * A role that holds accumulators opens one EpilogueWarp, after pdl_wait. For each tile it calls
 * begin_tile, runs or awaits the main loop, and calls the next three in order. Split-K and both
 * store paths happen behind these calls.
 */
EpilogueWarp epilogue_open(Emit *e, const Kernel *k);
void epilogue_begin_tile(Emit *e, EpilogueWarp *w, const Tile *tile);
void epilogue_end_main_loop(Emit *e, const EpilogueWarp *w);
/* The fragment has any width that is whole subtiles and maybe a tail. */
void epilogue_take(Emit *e, const EpilogueWarp *w, const Tile *tile, Fragment all);
void epilogue_end_tile(Emit *e, const EpilogueWarp *w, const Tile *tile);
void epilogue_close(Emit *e, const EpilogueWarp *w);
