/* What the planner's parts share while they work on one kernel. */
#pragma once

#include "src/plan/spec/plan.h"

enum { UNBOUND = -1 };
enum { NORM_FEW_TOKENS = 16 }; /* up to which a GEMM gains by normalizing its own */

typedef struct FamilyPlanner FamilyPlanner;

typedef struct {
    Plan *plan;
    Contract *contract;   /* the plan's */
    Config *config;       /* of this kernel; choices are written back into it */
    const char **reasons; /* by Field; may be NULL */
    const TargetInfo *target;
    const FamilyPlanner *family;
    PlanOptions options; /* `device` is never NULL */
    /*
     * Where this kernel's arguments come from, when it is one of several: a GEMM inside a layer
     * reads its A from the workspace, say. UNBOUND means the caller's argument of that name.
     */
    Formula bindings[ARG_COUNT];
    const char *role;   /* goes into the kernel's name, or NULL */
    int slice_tiles;    /* for FlatmmSn: see Schedule.slice_stages */
    bool offsets_ready; /* a kernel that has finished before this one starts wrote them */
    Format a, b;
    const MmaOp *mma;
    EpilogueTerms terms;
    Gemm *gemm;
    Error *err;
} Planning;

#define REFUSE(p, field, ...) config_refuse((p)->config, field, (p)->err, __VA_ARGS__)

/* Gives a field that the user left out a value, and says why. */
void settle(Planning *p, Field field, int value, const char *reason);
void settle_shape(Planning *p, Field field, Shape value, const char *reason);

/* For a field that has no effect here: accepts it unsaid or at `usual`, and then unsets it. */
Status not_applicable(Planning *p, Field field, int usual, const char *because);
Status require_pdl(Planning *p); /* if the config asks for it */

/* The most registers that each thread can have. */
int registers_each(int warps, int ctas_per_sm);

void planning_init(Planning *p, Plan *plan, Config *config, const FamilyPlanner *family,
                   const PlanOptions *options, Error *err);

/* Formulas, of two others or of one and an integer. */
#define f_int(p, value) formula_constant((p)->contract, value)
#define f_add(p, a, b) formula_op((p)->contract, F_ADD, a, b)
#define f_sub(p, a, b) formula_op((p)->contract, F_SUB, a, b)
#define f_mul(p, a, b) formula_op((p)->contract, F_MUL, a, b)
#define f_min(p, a, b) formula_op((p)->contract, F_MIN, a, b)
#define f_max(p, a, b) formula_op((p)->contract, F_MAX, a, b)
#define f_add_int(p, a, value) f_add(p, a, f_int(p, value))
#define f_mul_int(p, a, value) f_mul(p, a, f_int(p, value))
#define f_min_int(p, a, value) f_min(p, a, f_int(p, value))
#define f_max_int(p, a, value) f_max(p, a, f_int(p, value))
#define f_cdiv_int(p, a, value) formula_op((p)->contract, F_CDIV, a, f_int(p, value))
#define pass_param(p, ...) contract_add_param((p)->contract, __VA_ARGS__)

/* An argument as this kernel sees it. */
Formula argument(Planning *p, Arg arg);
#define tensor_arg(p, tensor, part) argument(p, TENSOR_ARG(tensor, part))

/* Appends a launch and its kernel. The plan's hash covers the config of each. */
Launch *add_kernel(Planning *p, KernelKind kind, KernelSpec **spec);

/* Passes a tensor's address and the strides named by `parts`, a mask of 1 << Part. */
void pass_tensor(Planning *p, Launch *launch, Tensor tensor, unsigned parts);
enum {
    BY_ROW = 1 << PART_ROW_STRIDE,
    BY_COLUMN = 1 << PART_COLUMN_STRIDE,
    BY_BATCH = 1 << PART_BATCH_STRIDE,
};

/* Sets shared memory aside after the stages, and returns its offset from their end. */
int reserve_shared(Gemm *g, int bytes, int alignment);

/* What a family of targets supplies. */
struct FamilyPlanner {
    /* Configs for the problem that name an mma_shape and keep the user's choices, best first. */
    int (*propose)(const Planning *p, Config *out, int capacity);
    /* Like `propose`, but wider, for tuning. May be NULL. */
    int (*explore)(const Planning *p, Config *out, int capacity);
    /* Settles its own fields, the Gemm's mma, cta_group and tile, and the epilogue's warps. */
    Status (*shape)(Planning *p);
    /* Then sets the other warps and the stages' arrivals, and reserves its own shared memory. */
    Status (*roles)(Planning *p);
    /* How many K tiles an automatic pipeline should have, if fewer than fit. May be NULL. */
    int (*pipeline_depth)(const Planning *p);
    int (*subtile_width)(const Planning *p); /* in columns */
    int store_warps;    /* that run in step, and so can store swapped outputs together */
    bool has_edge_maps; /* see Operand */
    /* Adds parameters and tensor maps of its own. May be NULL. */
    void (*parameters)(Planning *p, Launch *launch);
    /* Why the GEMM's loads cannot normalize the tokens, or NULL. May be NULL, if they never can. */
    const char *(*norm_obstacle)(const Planning *p);
    /* Suggests choices for one of an MLP's two GEMMs. May be NULL. */
    void (*advise_mlp)(Planning *p, bool is_first, bool norm_in_loads);
};

static inline bool target_has(const Planning *p, unsigned features)
{
    return !(features & ~p->target->features);
}

/* For proposals, which keep whatever the user has said. */
static inline void prefer(int *choice, int value)
{
    if (*choice == AUTO)
        *choice = value;
}

static inline bool allows(int asked, int value)
{
    return asked == AUTO || asked == value;
}

static inline bool may_use_ptx(const Config *c, int ptx_version)
{
    return c->cuda_version == AUTO || c->cuda_version >= cuda_version_for(ptx_version);
}

/* A cluster that splits K computes one tile, so it needs the whole grid. */
static inline bool may_split_in_cluster(const Config *c)
{
    return c->max_sms == AUTO && may_use_ptx(c, CLUSTER_SPLIT_PTX);
}

/* Before Blackwell: whether each K tile of FP8 is summed from zero, then added in true fp32. */
static inline bool promotes_fp8(const Planning *p)
{
    return type_bits(p->a.type) == 8 && (!p->config->fast_accum || has_f32_blocks(p->a));
}

/* Sizes for steering choices. One that the config leaves open is taken to be large. */
static inline int size_or_large(int size)
{
    return size == AUTO ? 4096 : MAX(size, 1);
}

static inline int k_tile_depth(const Planning *p)
{
    return MMAS_A_K_TILE * p->mma->k;
}

/* In a K tile of that depth. */
static inline int weight_row_bytes(const Planning *p)
{
    return (int)stored_length(p->b.type, k_tile_depth(p)) * type_bits(p->b.type) / 8;
}

static inline bool allows_swap(const Planning *p, bool swapped)
{
    return p->b.widened ? swapped : allows(p->config->swap_ab, swapped);
}

/* Narrow weights may take a deeper K tile, in which their rows fill a cache line. */
static inline int allowed_depth(const Planning *p, int asked)
{
    int usual = k_tile_depth(p);
    return p->b.widened ? power_of_two_above(MIN(MAX(asked, usual), DEEPEST_K_TILE)) : usual;
}
