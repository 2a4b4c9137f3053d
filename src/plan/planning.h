/* What the planner's parts share while they work on one kernel. */
#ifndef PLAN_PLANNING_H
#define PLAN_PLANNING_H

#include "src/base/math.h"
#include "src/config/field.h"
#include "src/plan/plan.h"

enum { UNBOUND = -1 };
enum { NORM_FEW_TOKENS = 16 }; /* up to which a GEMM gains by normalizing its own */

typedef struct {
    Plan *plan;
    Contract *contract;   /* the plan's */
    Config *config;       /* of this kernel; choices are written back into it */
    const char **reasons; /* by Field; may be NULL */
    const TargetInfo *target;
    PlanOptions options; /* `device` is never NULL */
    /*
     * Where this kernel's arguments come from, when it is one of several: a product inside a layer
     * reads its A from the workspace, say. UNBOUND means the caller's argument of that name.
     */
    Term bindings[ARG_COUNT];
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
#define SETTLE(p, member, field, value, reason) \
    settle(p, &(p)->config->member, field, value, reason)
void settle(Planning *p, int *member, Field field, int value, const char *reason);
void settle_shape(Planning *p, Shape *member, Field field, Shape value, const char *reason);

/* For a field that has no effect here: accepts it unsaid or at `usual`, and then unsets it. */
Status not_applicable(Planning *p, int *member, Field field, int usual, const char *because);
Status require_pdl(Planning *p); /* if the config asks for it */

/* The most registers that each thread can have. */
int registers_each(int warps, int ctas_per_sm);

void planning_init(Planning *p, Plan *plan, Config *config, const PlanOptions *options, Error *err);

/* Formulas, of two others or of one and an integer. */
#define f_int(p, value) term_constant((p)->contract, value)
#define f_add(p, a, b) term_op((p)->contract, TERM_ADD, a, b)
#define f_sub(p, a, b) term_op((p)->contract, TERM_SUB, a, b)
#define f_mul(p, a, b) term_op((p)->contract, TERM_MUL, a, b)
#define f_min(p, a, b) term_op((p)->contract, TERM_MIN, a, b)
#define f_max(p, a, b) term_op((p)->contract, TERM_MAX, a, b)
#define f_add_int(p, a, value) f_add(p, a, f_int(p, value))
#define f_mul_int(p, a, value) f_mul(p, a, f_int(p, value))
#define f_min_int(p, a, value) f_min(p, a, f_int(p, value))
#define f_max_int(p, a, value) f_max(p, a, f_int(p, value))
#define f_cdiv_int(p, a, value) term_op((p)->contract, TERM_CEIL_DIV, a, f_int(p, value))
#define pass_param(p, ...) contract_add_param((p)->contract, __VA_ARGS__)

/* An argument as this kernel sees it. */
Term argument(Planning *p, Arg arg);

/* Appends a launch and its step. The plan's hash covers the config of each. */
Launch *add_step(Planning *p, StepKind kind, Step **step);

/* Passes a tensor's address and the strides named by `parts`, a mask of 1 << Part. */
void pass_tensor(Planning *p, Launch *launch, Tensor tensor, unsigned parts);
enum {
    BY_ROW = 1 << PART_ROW_STRIDE,
    BY_COLUMN = 1 << PART_COLUMN_STRIDE,
    BY_BATCH = 1 << PART_BATCH_STRIDE,
};

/* A map cannot have an empty side. What stands in for one is never read. */
void add_side(Planning *p, TensorMap *map, Term length, Term stride_bytes, int box);

/* Ends a map with its batches, and returns the step of their coordinate: 0 broadcasts. */
Term add_batches(Planning *p, TensorMap *map, Tensor tensor, DataType type);

/* Sets shared memory aside after the ring, and returns its offset from the ring's end. */
int reserve_shared(Gemm *g, int bytes, int alignment);

/* Whether a swapped warpgroup can stage its outputs together. See EpiloguePlan.crew. */
bool rows_suit_crews(const Config *c);

/* Lays out a K tile's block128 scales. */
void plan_block_scales(Gemm *g);

/* One product, in the order of the work. plan_gemm does it all, but for declaring the tensors. */
Status plan_gemm(Planning *p);
Status resolve_problem(Planning *p);    /* what is computed: types, layouts, alignments */
void declare_gemm_tensors(Planning *p); /* what the caller must pass for it */
Status choose_and_resolve(Planning *p); /* finds a tile if none was named */
Status resolve_kernel(Planning *p);     /* from a config that names its mma_shape to p->gemm */
void settle_types(Planning *p);         /* and the formats, and the MMA if there is one */
Status resolve_types(Planning *p);
Status check_format(Planning *p, Format format, Field field);
void list_terms(Planning *p);
Status resolve_operands(Planning *p);
Status resolve_epilogue(Planning *p);
void add_gemm_launches(Planning *p);

/* Unless the user promises more, rows are taken to be dense. */
void settle_alignment(Planning *p, int *member, Field field, DataType type, int row_length);
TensorSpec *declare_tensor(Planning *p, Tensor tensor, DataType type, Term batches, Term rows,
                           Term columns);
Parts parts_of(const Config *c, int rows);

/* The most rows, up to 256, that every part begins at a multiple of. */
int parts_grain(const Config *c);

/* Cuts B and the bias, which are declared whole with so many rows, into the config's parts. */
void declare_parts(Planning *p, int rows);

/* The scales of a tensor of [batches][rows][depth]. */
TensorSpec scale_spec(Planning *p, Format format, Term batches, Term rows, Term depth);

/* Slices of so many K tiles that K has; 1 if `tiles` is 0. */
Term slice_count(Planning *p, int tiles);

/* Copying unaligned operands to aligned workspace first. */
void propose_repacks(const Planning *p); /* sets those that pay in the config */
Status resolve_repacks(Planning *p);
Launch *add_repacking_launch(Planning *p); /* or NULL; the product then reads its copies */
int loaded_alignment(const Config *c, Tensor operand);

/* Whether an operand, TENSOR_A or TENSOR_B, is one that TMA cannot load. */
bool needs_copier(const Planning *p, Tensor operand);

/*
 * Shares the copied operands out among so many warps, a power of two, and adds their arrivals to
 * the ring's. Beyond COPIER_REGISTERS, each thread has use for copier_registers and gets `spare`.
 */
enum { COPIER_REGISTERS = 40 };
Status plan_copier(Planning *p, int warps, int spare_registers);
int copier_registers(const Planning *p, int warps);
int narrowest_grain(const Gemm *g); /* the fewest bytes that a load of either operand reads */

/* What a family of targets supplies. */
typedef struct {
    /* Configs for the problem that name an mma_shape and keep the user's choices, best first. */
    int (*propose)(const Planning *p, Config *out, int capacity);
    /* Like `propose`, but wider, for tuning. May be NULL. */
    int (*explore)(const Planning *p, Config *out, int capacity);
    /* Settles its own fields, and sets the Gemm's mma, cta_group, tile and warps.epilogue. */
    Status (*shape)(Planning *p);
    /*
     * With operands and epilogue known: sets the other warps and the ring's arrivals, and reserves
     * its own shared memory.
     */
    Status (*roles)(Planning *p);
    /* How many K tiles an automatic ring should have, if fewer than fit. May be NULL. */
    int (*ring_depth)(const Planning *p);
    /* Columns of one epilogue step, and of all the fragments that a warp has side by side. */
    int (*step_width)(const Planning *p);
    int (*warp_width)(const Gemm *g);
    int store_warps;    /* that run in step, and so can store swapped outputs together */
    bool has_edge_maps; /* see Operand */
    /* Adds parameters and tensor maps of its own. May be NULL. */
    void (*parameters)(Planning *p, Launch *launch);
    /* Why the GEMM's loads cannot normalize the tokens, or NULL. May be NULL, if they never can. */
    const char *(*norm_obstacle)(const Planning *p);
    /* Suggests choices for one of an MLP's two GEMMs. May be NULL. */
    void (*advise_mlp)(Planning *p, bool is_first, bool norm_in_loads);
} FamilyPlanner;

const FamilyPlanner *family_planner(Family family);
extern const FamilyPlanner sm80_planner, sm90_planner, sm100_planner;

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

#endif
