/*
 * The launch contract: all that is needed to launch a plan's kernels, as formulas over the
 * caller's arguments. The runtime evaluates them, `explain --json` and the PTX header print them.
 */
#pragma once

#include "src/config/field.h"

/* In the order of sm100emit_problem's members. */
/* clang-format off */
#define TENSORS(X) \
    X(A, a) X(B, b) X(C, c) X(BIAS, bias) X(RESIDUAL, residual) X(SCALE_A, scale_a) \
    X(SCALE_B, scale_b) X(SCALE_C, scale_c) X(GLOBAL_SCALE_A, global_scale_a) \
    X(GLOBAL_SCALE_B, global_scale_b) X(GLOBAL_SCALE_C, global_scale_c) X(OFFSETS, offsets) \
    X(ROW_INDEX, row_index) X(B2, b2) X(BIAS2, bias2) X(SCALE_B2, scale_b2) X(TOPK_IDS, topk_ids) \
    X(TOPK_WEIGHTS, topk_weights) X(EXPERT_MAP, expert_map) X(NORM_WEIGHT, norm_weight) \
    X(B_PART2, b_part2) X(B_PART3, b_part3) X(BIAS_PART2, bias_part2) X(BIAS_PART3, bias_part3) \
    X(ZERO_B, zero_b) X(ZERO_B2, zero_b2) X(GLOBAL_SCALE_B2, global_scale_b2) \
    X(EXCEPTIONS, exceptions) X(EXCEPTIONS2, exceptions2)
/* clang-format on */
#define TENSOR_ENUMERATOR(name, member) TENSOR_##name,
typedef enum { TENSORS(TENSOR_ENUMERATOR) TENSOR_COUNT, NO_TENSOR = TENSOR_COUNT } Tensor;

/* B and the bias may come in parts, which count as if they were stacked along N. */
enum { MAX_B_PARTS = 3 };

static inline Tensor tensor_part(Tensor tensor, int nth)
{
    return !nth ? tensor
                : (Tensor)((tensor == TENSOR_B ? TENSOR_B_PART2 : TENSOR_BIAS_PART2) + nth - 1);
}

/* Strides count elements. A batch stride of 0 gives every batch the same matrix. */
typedef enum { PART_DATA, PART_ROW_STRIDE, PART_COLUMN_STRIDE, PART_BATCH_STRIDE, PART_COUNT } Part;

/* What the caller supplies, each as an int64_t. The two floats are given by their bits. */
typedef enum {
    ARG_M,
    ARG_N,
    ARG_K,
    ARG_BATCH,
    ARG_GLOBAL_EXPERTS, /* entries of the expert map */
    ARG_ALPHA,
    ARG_EPS,
    ARG_WORKSPACE,
    ARG_TENSORS,
    ARG_COUNT = ARG_TENSORS + TENSOR_COUNT * PART_COUNT,
} Arg;

#define TENSOR_ARG(tensor, part) ((Arg)(ARG_TENSORS + (tensor)*PART_COUNT + (part)))

/* An index into Contract.nodes. The first two are the constants 0 and 1. */
typedef int Formula;
enum { ONE = 1 };

typedef enum { F_CONSTANT, F_ARG, F_ADD, F_SUB, F_MUL, F_CDIV, F_MIN, F_MAX } FormulaOp;

typedef struct {
    FormulaOp op;
    int left, right; /* earlier formulas; or the constant, or the Arg, in `left` */
} FormulaNode;

enum { FULL_ALIGNMENT = 16 }; /* bytes: the most that any kernel has use for */

/* A tensor that the caller passes, in its order in memory: `columns` is the contiguous side. */
typedef struct {
    bool used;
    bool optional; /* may be NULL */
    bool written;
    bool strided;    /* any column stride is honoured; otherwise it must be 1 */
    bool per_expert; /* `batches` counts experts, so a batch stride of 0 is never meant */
    bool constant;   /* the caller promised that no kernel in flight writes it */
    DataType type;
    int alignment; /* bytes that the address and the strides are multiples of */
    Formula batches, rows, columns;
} TensorSpec;

enum { MAX_RANK = 5 };

/* The arguments of cuTensorMapEncodeTiled: no interleave, element strides of 1, zero fill. */
typedef struct {
    DataType type; /* types under 8 bits are described as bytes, TYPE_UE8M0 */
    int rank;
    Formula address;           /* of no consequence if the tensor is empty: it is never read then */
    Formula dims[MAX_RANK];    /* innermost first */
    Formula strides[MAX_RANK]; /* in bytes; strides[0] is unused */
    Formula box[MAX_RANK];
    int spanning_side; /* if not 0, this side's stride is the distance between two tensors */
    int swizzle;       /* bytes: 0, 32, 64 or 128 */
    int l2_promotion;  /* bytes: 0, 64, 128 or 256 */
} TensorMap;

typedef enum { PARAM_S32, PARAM_U64, PARAM_F32, PARAM_TENSOR_MAP } ParamType;

typedef struct {
    char name[32];
    ParamType type;
    bool baked;    /* a constant in the PTX, and so not in the kernel's parameter list */
    Formula value; /* for a tensor map, an index into Launch.maps */
} Param;

enum { MAX_FORMULAS = 512, MAX_PARAMS = 48, MAX_MAPS = 7, MAX_LAUNCHES = 8 };

/* The grid is (clusters × cluster.m, cluster.n, cluster.k). With no clusters, skip the launch. */
typedef struct {
    char entry[256];
    Param params[MAX_PARAMS];
    int param_count;
    TensorMap maps[MAX_MAPS];
    int map_count;
    int threads;
    int shared_bytes;  /* dynamic */
    int resident_ctas; /* that must fit in an SM's registers */
    Shape cluster;     /* compiled into the kernel */
    Formula clusters;
    /*
     * If not 0, the kernel is persistent: any number of clusters from 1 up computes everything.
     * Launch no more than are resident at once, than this many CTAs an SM, or than max_sms CTAs.
     */
    int ctas_per_sm;
    bool dependent; /* launch with programmatic stream serialization */
} Launch;

typedef struct {
    FormulaNode nodes[MAX_FORMULAS];
    int node_count;
    TensorSpec tensors[TENSOR_COUNT];
    int n, k;                   /* what the caller must pass, or AUTO for any */
    int n_multiple, k_multiple; /* what they must be multiples of */
    bool batched;               /* otherwise the batch count must be 1 */
    bool uses_alpha;            /* otherwise alpha must be 1 */
    bool joins_parts; /* one map spans b and b_part2, which so need like strides and a distance */
    int max_sms;      /* or AUTO */
    Formula workspace_bytes; /* 256-byte aligned; need not be cleared */
    Launch launches[MAX_LAUNCHES];
    int launch_count;
    bool overflowed; /* a table above was too small: a fault in the planner */
} Contract;

/* The limits of every kernel. Work is counted in 32 bits, addresses in 64. */
enum { MAX_SIZE = 1 << 30, MAX_CLUSTERS = 1 << 30 };

/* Results saturate at INT64_MAX. */
static inline int64_t formula_fold(FormulaOp op, int64_t a, int64_t b)
{
    int64_t result;
    switch (op) {
    case F_ADD:
        return __builtin_add_overflow(a, b, &result) ? INT64_MAX : result;
    case F_SUB:
        return a - b;
    case F_MUL:
        return __builtin_mul_overflow(a, b, &result) ? INT64_MAX : result;
    case F_CDIV:
        return a > 0 ? (a - 1) / b + 1 : 0;
    case F_MIN:
        return MIN(a, b);
    default:
        return MAX(a, b);
    }
}

/* Sets values[formula] for every formula. */
void contract_evaluate(const Contract *c, const int64_t args[ARG_COUNT],
                       int64_t values[MAX_FORMULAS]);

/* Building one. Formulas fold constants and are shared. */
void contract_init(Contract *c);
Formula formula_constant(Contract *c, int value);
Formula formula_arg(Contract *c, Arg arg);
Formula formula_op(Contract *c, FormulaOp op, Formula left, Formula right);
bool is_constant_formula(const Contract *c, Formula f, int *value);

Launch *contract_add_launch(Contract *c);
void contract_add_param(Contract *c, Launch *launch, const char *name, ParamType type,
                        Formula value);
void contract_add_map(Contract *c, Launch *launch, const char *name, const TensorMap *map);

/* Sets `bytes` of the workspace aside and returns their address. */
Formula contract_reserve(Contract *c, Formula bytes);
