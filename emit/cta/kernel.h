/* What every role of a GEMM kernel knows: where it stands, and how large the problem is. */
#pragma once

#include "emit/ptx/entry.h"
#include "src/plan/spec/gemm.h"

typedef struct Kernel Kernel;

/* The piece of work that a CTA has in hand. */
typedef struct {
    Val index; /* one number for batch or group, position, and slice of K */
    Val turn;  /* how many tiles this CTA has had before */
    Val run;   /* how many tiles in a row it takes at a time */
    Val batch; /* or group */
    Val origin[SIDES];
    Val token_end;      /* M, or where the group or the elastic tile ends */
    Val k_begin, k_end; /* in stages */
} Tile;

struct Kernel {
    const Gemm *g;
    const Entry *entry;
    PdlLevel pdl;
    Val smem, reserved; /* shared addresses: of the stages, and of what the plan placed after it */
    Val thread, warp, lane;
    Val place[SIDES], slice, rank; /* in the cluster */
    Val m, n, depth;               /* the caller's M, N and K */
    Val tile_count;
    Val elastic_tiles;       /* of each batch */
    Val stages, stage_bytes; /* of the pipeline */
    bool is_reducer;         /* the second launch of a split through workspace */

    /* For targets that find work by other means than a stride: sets tile->index. */
    void (*next_tile)(Emit *e, const Kernel *k, const Tile *tile);
    /* Loads by TMA what else goes with one K tile, the `slot`th of the pipeline. */
    void (*load_extras)(Emit *e, const Kernel *k, const Tile *tile, Val k_tile, Val slot, Val full);
    /* The same by cp.async, for all cp.async threads. */
    void (*copy_extras)(Emit *e, const Kernel *k, const Tile *tile, Val k_tile, Val slot);
};

void init_barriers(Emit *e, const Kernel *k, int offset, int count, Val arrivals);

static inline Val reserved(const Kernel *k, int offset)
{
    return add(k->reserved, offset);
}

/* The rank of the CTA at this place, among those that work on our slice of K. */
Val rank_at(const Kernel *k, Val row_place, Val column_place);

/* Where the rows that this CTA loads begin. Each CTA of a pair holds half of the columns. */
static inline Val first_own_row(const Kernel *k, const Tile *tile, Side side)
{
    Val half = side == COLUMNS ? rem(k->place[ROWS], k->g->cta_group) : V(0);
    return mad(half, k->g->operands[side].rows, tile->origin[side]);
}

/* Of a pair, the even CTA issues the MMAs and holds the barriers that they wait on. */
static inline Val is_leader(const Kernel *k)
{
    return eq(rem(k->place[ROWS], k->g->cta_group), 0);
}
