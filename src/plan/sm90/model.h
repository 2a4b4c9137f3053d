/* Automatic choices on SM90: a search over tilings, ranked by a model of their time. */
#ifndef PLAN_SM90_MODEL_H
#define PLAN_SM90_MODEL_H

#include "src/plan/sm90/planner.h"

/* The problem as the model sees it. */
typedef struct {
    const Planning *p;
    const Config *config;
    int resident[MAX_CLUSTER_SIZE + 1]; /* clusters of each size that may run at once */
    int sm_count;
    int tokens, weights; /* of one product */
    int spread;          /* how many tokens more or fewer a group may have */
    int products;        /* batches, or groups that have tokens */
    int k_tiles;
    bool promotes, gated;
    bool token_copier, weight_copier;
    int token_alignment, weight_alignment;
    bool knows_weights; /* before the kernel before it has ended */
    bool may_split, rows_suit_crews;
    float epilogue_work; /* beyond a plain one, in gated activations */
} Workload;

typedef struct {
    bool swapped, ping_pong, defers, elastic;
    int consumers;
    int tile[SIDES], cluster[SIDES];
    int split;
    int stage_columns; /* that a stage has room for, if an elastic tile uses fewer */
    float microseconds;
} Tiling;

Workload workload_of(const Planning *p, int m);

/* Tiles of a whole cluster along a side of one product, and in all. */
float spans_along(const Workload *w, const Tiling *t, Side side);
int64_t cluster_tiles_of(const Workload *w, const Tiling *t);
int resident_clusters(const Workload *w, const Tiling *t);

/* Small K tiles go two to a stage, in a ring that is no deeper than pays. */
enum { SMALL_TILE_ROWS = 136, SMALL_TILE_RING = 12 };
static inline bool has_small_tiles(const Tiling *t)
{
    return t->tile[ROWS] + t->tile[COLUMNS] <= SMALL_TILE_ROWS;
}

/* FP8 sums one MMA at a time in registers of its own, so a wide tile takes two. */
static inline int mma_width(const Workload *w, const Tiling *t)
{
    int width = t->tile[COLUMNS];
    return width > 256 || (w->promotes && width > 192) ? width / 2 : width;
}

bool tiling_fits(const Workload *w, const Tiling *t);
int width_grain(const Workload *w, const Tiling *t);
int widest_of(const Workload *w, Tiling t);
void settle_deferral(const Workload *w, Tiling *t, bool one_wave);

float estimate_time(const Workload *w, const Tiling *t);
/* No tiling that runs on at most so many SMs is faster than this. */
float least_time(const Workload *w, int sms);

/* The fastest tilings that keep the user's choices, fastest first. Returns how many. */
int search_tilings(const Workload *w, bool tries_elastic, Tiling *best, int capacity);

/* A few elastic tilings that between them suit any large M, or none if they do not suit at all. */
enum { ELASTIC_KERNELS = 3 };
int elastic_tilings(const Workload *w, Tiling out[ELASTIC_KERNELS]);

#endif
