/* From sums to stored outputs, a warp at a time. Every target's main loop ends here. */
#ifndef EMIT_EPILOGUE_H
#define EMIT_EPILOGUE_H

#include "emit/fragment.h"

/* One warp's state. */
typedef struct {
    const Kernel *k;
    View c;
    Val features; /* of the output: N, or half of it if gated */
    Val staging;  /* the buffer that the next TMA store leaves from */
    Val other_staging;
    Val factor; /* alpha, times the scales that the whole tile shares */
} Finisher;

/*
 * A role that holds accumulators opens one finisher, after await_inputs. For each tile it calls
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

/* epilogue_open does this for the CTA itself. One that takes over another's tile does it for that.
 */
void clear_tail(Emit *e, const Kernel *k, Val cta_x);

/* Of the term that has an element for each output. */
View element_view(const Kernel *k);
/* The address of a vector term's element. */
Val term_address(const Kernel *k, const EpilogueTerm *term, Val batch, Val index);

/* The product of the scalar terms, and a start for the loads of the others. */
Val scalar_factor(Emit *e, const Kernel *k, const Tile *tile);
void prefetch_terms(Emit *e, const Finisher *f, const Tile *tile);

/* begin_tile does this, unless the plan has a residual_lead. */
void prefetch_residual(Emit *e, const Finisher *f, const Tile *tile);

/*
 * The parts of finishing one step, for a role that does them at different times. Its words hold
 * first the residual and then the outputs.
 */
int step_count(const Gemm *g, int width);
Fragment step_of(const Gemm *g, Fragment all, int step);
/* False for a step that lies past the end of an elastic tile. */
Val step_has_tokens(const Gemm *g, const Tile *tile, Fragment step);
int word_count(const Gemm *g, int width);
Val declare_words(Emit *e, const Gemm *g, int width);
/* The step's share of the words that were declared for all these sums. */
Val words_of_step(const Gemm *g, Val words, Val sums, Fragment step);
void fetch_residual(Emit *e, const Finisher *f, const Tile *tile, Fragment step, Val words);
void finish_step(Emit *e, const Finisher *f, const Tile *tile, Fragment step, Val words);
void store_step(Emit *e, const Finisher *f, const Tile *tile, Fragment step, Val words);

/* The ways out that store_step picks from, beside its own. */
void stage_step(Emit *e, const Finisher *f, const Tile *tile, Fragment step, Val words);
void scatter_step(Emit *e, const Finisher *f, const Tile *tile, Fragment step, Val words);
/* Stores output i, and the next too if `run` is 2. */
void store_outputs(Emit *e, const Gemm *g, const char *space, Val address, Val words, int i,
                   int run);

/* Where a lane's first output of a step lies in C, and how many more are inside from there. */
typedef struct {
    Val first[SIDES], left[SIDES];
} Reach;

Reach lane_reach(Emit *e, const Finisher *f, const Tile *tile, Fragment step);
/* Swapped, a word holds two tokens. Transposing each 8×8 block gives it two neighbours in a row. */
void turn_words(Emit *e, Val words);
void turn_reach(Emit *e, const Kernel *k, Reach *reach);
Val slot_is_inside(const Gemm *g, const Reach *reach, Side side, int slot);
Val output_is_inside(const Gemm *g, const Reach *reach, int output);

/* The address of each of a lane's token slots in a tensor that is shaped like C. */
Val token_addresses(Emit *e, const Gemm *g, View tensor, const Tile *tile, const Reach *reach,
                    int width);
Val output_address(const Gemm *g, Val token_addresses, int output);

#endif
