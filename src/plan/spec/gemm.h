/*
 * One GEMM kernel with every choice made. The emitter prints this and decides nothing.
 *
 * The caller's M counts tokens and N counts weight rows. The MMA has rows and columns. Unswapped,
 * tokens are its rows; swapped, they are its columns. Shapes here are the MMA's: m is rows.
 */
#pragma once

#include "src/plan/spec/contract.h"
#include "src/plan/spec/mma.h"
#include "src/plan/spec/sm100.h"
#include "src/plan/spec/sm80.h"
#include "src/plan/spec/sm90.h"
#include "src/plan/spec/widening.h"

typedef enum { ROWS, COLUMNS, SIDES } Side;

enum {
    WARP = 32,
    WARPGROUP_WARPS = 4,
    FRAGMENT_ROWS = 16, /* of the accumulators that a warp hands to the epilogue at a time */
    BARRIER_BYTES = 8,
    TILE_INFO_BYTES = 16,
    ELASTIC_GRAIN = 16, /* tokens by which an elastic tile narrows */
    ELASTIC_BOX = 32,   /* and that one of its loads brings, at most */
};

/* The tensors that the weights' rows lie in. Part i has those from begin[i] on. */
typedef struct {
    int count;
    int begin[MAX_B_PARTS + 1];
} Parts;

typedef enum { LOADER_TMA, LOADER_CP_ASYNC, LOADER_NORM } Loader;

/* cp.async threads cover a K tile in rounds of `down` lines, and a line in strips of `across`. */
typedef struct {
    int piece, grain; /* bytes that a thread writes at a time, and that it reads */
    int across, down;
    int strips, rounds;
    int held;           /* registers that one round passes through; 0 if cp.async moves it */
    bool ragged;        /* a line may end within a piece */
    bool skips_tests;   /* K tiles that touch no edge have code of their own */
    bool keeps_sources; /* rows that are gathered or in parts are looked up once a tile */
} CopyPlan;

/*
 * One side's K tile in shared memory: panels side by side along the contiguous dimension, each of
 * `lines` lines of `swizzle` bytes. A line is a row if K-major, and one value of k if not.
 */
typedef struct {
    Tensor tensor, scales;
    Format format;
    bool k_major;
    int rows, row_bytes;
    int swizzle, panels, lines;
    int offset, bytes; /* within the K tile */

    Loader loader;
    int alignment;
    bool gathered;  /* row i is row_index[i] of the tensor */
    bool reordered; /* gate and up rows arrive in another order than they have in memory */
    bool in_parts;  /* each row or box is looked for in its own part */
    bool joined;    /* one map spans gates and ups, and the one at the lower address comes first */
    int sharers;    /* CTAs that multicast it to each other */
    int senders;    /* the first so many of them each load an equal share of the lines */
    int box_lines, sent_lines; /* the latter by each sender: fewer than its share if N is */
    bool elastic; /* the senders take turns box by box, and stop where the tile's tokens do */
    /* TMA takes three times as long to fill a row with zeros, so a box that M cuts is smaller. */
    bool has_edge_map;
    bool box_spans_panels; /* which are then a side of the tensor map */
    bool evict_first;
    CopyPlan copy;
} Operand;

/* Stages of `k_group` K tiles each, at the start of shared memory. Other offsets follow them. */
typedef struct {
    int stages;
    int most_stages; /* more than `stages` if narrow elastic tiles need smaller ones */
    int spare_bytes; /* that only they can use */
    int tile_bytes;  /* of one K tile of both operands */
    int scale_bytes; /* that go with one K tile, kept apart at `scales` */
    int scale_rows;  /* block128: a scale for each token, then one for each so many weight rows */
    int tma_bytes;   /* that one K tile adds to a full barrier's count, in each CTA */
    int full, empty, scales;
    int tile_info; /* if `has_tile_info`: for each stage, where the tile that begins in it lies */
    bool has_tile_info;
    int full_arrivals;
    int empty_arrivals, sharer_arrivals; /* from this CTA, and from each other that it sends to */
    int least_shared_bytes;  /* the pipeline is padded until the CTA takes about this much */
    int staged_registers;    /* in which a thread keeps grains too small for cp.async */
    bool released_by_commit; /* which orders no writes, and may arrive after its CTA has left */
    bool unrolled;
} PipelinePlan;

typedef struct {
    int count;
    int epilogue;          /* so many warps, from warp 0, hold accumulators */
    int columns, per_tile; /* that each of those has, and how many share one tile */
    int producer;          /* the one that issues TMA loads */
    int cp_async;          /* so many, from the producer on, copy what TMA does not load */
    int producer_threads;  /* that walk the tiles as the producer */
    int epilogue_registers, other_registers; /* for setmaxnreg; 0 if it is not needed */
} Warps;

typedef struct {
    enum {
        ONE_TILE,      /* each cluster computes the tile of its own index and exits */
        PERSISTENT,    /* clusters stride over the tiles */
        LAUNCH_CONTROL /* running clusters take over those that have not started */
    } kind;
    RasterOrder raster;
    int band;     /* cluster tiles abreast across the raster direction; 0 for none */
    bool elastic; /* a tile takes an even share of the tokens, which may be less than fits */
    int groups;   /* experts, each with its own range of tokens; 0 if dense */
    int group_table;
    DataType offset_type;
    bool clears_tail; /* it writes the rows that no group has */
    /*
     * If not 0, K is cut into slices of so many stages, one lap of the pipeline, each with its own
     * rows of C. A CTA then takes runs of tiles along the weights, which share their tokens.
     */
    int slice_stages;
} Schedule;

typedef struct {
    int ways;
    enum { UNSPLIT, IN_CLUSTER, IN_WORKSPACE /* by a second launch */ } reduction;
    bool reuses_stages;
    int buffer, buffer_bytes;
    int landed, vacant; /* barriers */
} SplitK;

/* What one warp stores by one TMA instruction, in a subtile that is `width` columns wide. */
typedef struct {
    int width;
    int tokens, features;
    int swizzle;
} StoreBox;

/* One thing that is done to each accumulator. */
typedef struct {
    enum { TERM_TIMES, TERM_PLUS, TERM_ACTIVATION } op;
    enum { AXIS_SCALAR, AXIS_TOKEN, AXIS_WEIGHT, AXIS_ELEMENT } axis;
    const char *name; /* of its registers; without a tensor, of its parameter */
    Tensor tensor;
    DataType type;
    bool is_scale;          /* of an operand, whose format says how it lies */
    bool optional, is_late; /* the latter if it follows the activation */
    GateUpLayout layout;    /* along gated weights */
} EpilogueTerm;

/* In order. Scalars come first. One term at most has an element for each output: it is the last. */
enum { MAX_EPILOGUE_TERMS = 10 };
typedef struct {
    EpilogueTerm list[MAX_EPILOGUE_TERMS];
    int count;
    int early;                 /* terms before the activation */
    int vectors, late_vectors; /* before it, where the two scales count once, and after it */
    bool has_elements;
} EpilogueTerms;

#define FOR_TERMS(term, terms) \
    for (const EpilogueTerm *term = (terms).list; (term) < (terms).list + (terms).count; (term)++)

typedef struct {
    EpilogueTerms terms;
    Epilogue function;
    float limit, alpha, up_offset; /* of the clamped SwiGLU */
    GateUpLayout layout;
    int pair_distance;   /* from a gate to its up in a tile: 8, 1, or 0 for none */
    bool halves_outputs; /* each pair makes one */
    int residual_lead;   /* if not 0, it is prefetched so many stages before the main loop ends */
    bool fetches_ahead;  /* later subtiles' residual is read before a subtile is stored */
    int alignment;
    bool scatters;    /* each row is weighted, and added atomically to the row that it names */
    int widest_store; /* words of a row that a lane may collect from others and store as one */
    bool transposes;  /* swapped outputs change lanes, so that neighbours in a row move as one */
    bool paired;      /* a thread's two neighbouring outputs move as one */

    StorePath path;
    bool ragged_rows; /* a row of C may end within a 16-byte piece, all of which TMA would write */
    StoreBox subtile, tail; /* the tail, if it has a width, follows the last whole subtile */
    /* Swapped, a warp has only 16 outputs of a row, so neighbours pool theirs for longer rows. */
    int store_warps;
    int staging, staging_bytes, buffers; /* each such group has `buffers` of `staging_bytes` */
} EpiloguePlan;

typedef struct {
    PdlLevel level;
    bool early_offsets;     /* groups are counted before the wait */
    int early_stages;       /* of the pipeline, whose weights load before the wait */
    int prefetch_tiles;     /* K tiles of weights that go to L2 before the wait, after those */
    bool keeps_prefetching; /* so far ahead of the pipeline, all the way */
} Pdl;

typedef struct {
    const MmaOp *op;
    Shape mma;
    int cta_group, k_group;
    int k_teams; /* sets of warps on the same accumulators, each with its own K tiles of a stage */
    Shape tile;  /* one CTA's accumulators, and the depth of a K tile */
    Shape cluster; /* k counts the split within it */
    bool swapped;
    bool promotes; /* each K tile's product starts from zero, and registers add it in true fp32 */
    int ctas_per_sm;

    Operand operands[SIDES];
    Widening widening;
    Format c;
    Parts parts;
    PipelinePlan pipeline;
    Warps warps;
    Schedule schedule;
    SplitK split;
    EpiloguePlan epilogue;
    Pdl pdl;
    int reserved_bytes; /* of shared memory after the pipeline */

    union {
        Sm80 sm80;
        Sm90 sm90;
        Sm100 sm100;
    };
} Gemm;

static inline Side token_side(const Gemm *g)
{
    return g->swapped ? COLUMNS : ROWS;
}

static inline Side weight_side(const Gemm *g)
{
    return g->swapped ? ROWS : COLUMNS;
}

static inline int bits_of(const Operand *o)
{
    return type_bits(o->format.type);
}

static inline int along(Shape shape, Side side)
{
    return side == ROWS ? shape.m : shape.n;
}

static inline int cluster_size(const Gemm *g)
{
    return g->cluster.m * g->cluster.n * g->cluster.k;
}

/* How far one cluster's tile reaches along a side. */
static inline int cluster_span(const Gemm *g, Side side)
{
    return along(g->tile, side) * along(g->cluster, side);
}

/* Whether a tile's tokens may end where another tile's begin, and not only at M. */
static inline bool has_inner_edges(const Gemm *g)
{
    return g->schedule.groups || g->schedule.elastic;
}

static inline bool is_multicast(const Gemm *g)
{
    return g->operands[ROWS].sharers * g->operands[COLUMNS].sharers > 1;
}

/* Accumulators along the weights for each output. */
static inline int halving(const Gemm *g)
{
    return 1 + g->epilogue.halves_outputs;
}

/* Whether each K tile's scales are applied as it is promoted. */
static inline bool promotion_scales(const Gemm *g)
{
    return has_f32_blocks(g->operands[ROWS].format);
}

static inline bool widens(const Gemm *g)
{
    return g->operands[ROWS].format.widened;
}

/* Whether threads copy scales into the pipeline, for promotion or for widening. */
static inline bool stages_scales(const Gemm *g)
{
    return promotion_scales(g) || g->widening.groups;
}

static inline bool uses_cp_async(const Gemm *g)
{
    return g->operands[ROWS].loader == LOADER_CP_ASYNC ||
           g->operands[COLUMNS].loader == LOADER_CP_ASYNC;
}

static inline int stage_bytes(const Gemm *g)
{
    return g->k_group * g->pipeline.tile_bytes;
}

static inline int pipeline_bytes(const Gemm *g)
{
    return g->pipeline.stages * stage_bytes(g) + g->pipeline.spare_bytes;
}

/* Split-K sums a tile in units of one subtile. */
static inline int split_units(const Gemm *g)
{
    return g->tile.m / FRAGMENT_ROWS * (g->tile.n / g->epilogue.subtile.width);
}

static inline int split_unit_bytes(const Gemm *g)
{
    return FRAGMENT_ROWS * g->epilogue.subtile.width * (int)sizeof(float);
}
