/* What automatic choices on SM90 are made of: a search over tilings ranks them by their cost. */
#pragma once

#include "src/plan/builder/planning.h"
#include "src/plan/sm90/costs.h"

#define COST_ENUMERATOR(name, ...) name,
enum { SM90_COSTS(COST_ENUMERATOR) COST_COUNT };

/* The problem as the model sees it. */
typedef struct {
    const Planning *p;
    const Config *config;
    const float *cost;                  /* of each of the above */
    int resident[MAX_CLUSTER_SIZE + 1]; /* clusters of each size that may run at once */
    int sm_count;
    int tokens, weights; /* of one GEMM */
    int spread;          /* how many tokens more or fewer a group may have */
    int gemms;           /* batches, or groups that have tokens */
    int k_tiles;         /* of the usual depth */
    float weight_size;   /* beside a token's */
    float token_bytes, weight_bytes, output_bytes;
    float short_rows; /* the share of K tiles that K ends within */
    bool promotes, widens, gated;
    bool copies_tokens, copies_weights;
    int token_alignment, weight_alignment;
    bool knows_weights; /* before the kernel before it has ended */
    bool may_split, can_pool_stores;
    bool is_hurried;     /* only what compiles quickly will do */
    float widening_work; /* instructions for a pair of weights */
    float epilogue_work; /* beyond a plain one, in gated activations */
} Workload;

typedef struct {
    bool swapped, ping_pong, defers, elastic;
    int consumers;
    int tile[SIDES], cluster[SIDES];
    int split;
    int depth;     /* of a K tile of narrow weights; else 0 */
    bool is_half;  /* it takes half of an SM, beside another CTA or the next kernel */
    bool in_teams; /* two consumers share each row, and halve K */
    bool in_workspace;
    int stage_columns; /* that a stage has room for, if an elastic tile uses fewer */
    float microseconds;
} Tiling;

/* Past so many tokens, several waves walk the tiles in bands of weights. */
enum { TOKENS_WITHOUT_BANDS = 1024, BAND = 8 };

enum { HALF_SM_BYTES = 100 << 10 }; /* of stages, beside which another CTA fits */

/* Small K tiles go two to a stage, in a pipeline that is no deeper than pays. */
enum { SMALL_TILE_ROWS = 136, SMALL_TILE_PIPELINE = 12 };
static inline bool has_small_tiles(const Tiling *t)
{
    return t->tile[ROWS] + t->tile[COLUMNS] <= SMALL_TILE_ROWS;
}

static inline int ctas_per_sm_of(const Workload *w, const Tiling *t)
{
    return t->is_half ? 2 : MAX(w->config->ctas_per_sm, 1);
}

static inline int cluster_area(const Tiling *t)
{
    return t->cluster[ROWS] * t->cluster[COLUMNS];
}

/* That divide a tile's rows among them. */
static inline int sharing_consumers(const Tiling *t)
{
    return t->ping_pong ? 1 : t->consumers / (1 + t->in_teams);
}

/* In each thread. */
static inline int accumulators_of(const Tiling *t)
{
    return t->tile[ROWS] / WGMMA_ROWS / sharing_consumers(t) * t->tile[COLUMNS] / 2;
}

/* FP8 sums one MMA at a time in registers of its own, so a wide tile takes two. */
static inline int mma_width(const Workload *w, const Tiling *t)
{
    int width = t->tile[COLUMNS];
    return width > 256 || (w->promotes && width > 192) ? width / 2 : width;
}
