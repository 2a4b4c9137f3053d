/*
 * sm100emit: GEMM kernels as PTX, straight from a config.
 *
 * sm100emit_run() takes a problem and runs the best kernel for it. The steps beneath it are here
 * too: config, plan, PTX, load, launch.
 *
 * Any thread may call any function, and threads may share an object that none of them changes.
 * A function that fails leaves its results NULL or 0. The free functions accept NULL.
 */
#ifndef SM100EMIT_H
#define SM100EMIT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SM100EMIT_API __attribute__((visibility("default")))

typedef enum {
    SM100EMIT_OK,
    SM100EMIT_ENOMEM,    /* the host or the device ran out of memory */
    SM100EMIT_ECONFIG,   /* a config or tuning table is malformed, or asks for the impossible */
    SM100EMIT_EARGUMENT, /* a size, pointer or stride does not fit the kernel */
    SM100EMIT_EMISSING,  /* this machine lacks a driver, or a GPU that runs the target */
    SM100EMIT_EDRIVER,   /* the driver refused a call */
    SM100EMIT_EINTERNAL, /* a fault in this library */
} sm100emit_status;

/* The caller owns it. Every `err` argument may be NULL. */
typedef struct {
    sm100emit_status status;
    int line; /* in the config text, from 1; 0 if none applies */
    char message[512];
} sm100emit_error;

typedef struct sm100emit_config sm100emit_config; /* what was asked for */
typedef struct sm100emit_table sm100emit_table;   /* tuned choices, by shape */
typedef struct sm100emit_plan sm100emit_plan;     /* every choice made */
typedef struct sm100emit_kernel sm100emit_kernel; /* a plan, loaded into one CUDA context */

/* Such as "1.2.0". */
SM100EMIT_API const char *sm100emit_version(void);

/* ---- Problems ---- */

/*
 * Device memory, as [batches][rows][columns] in memory order. Strides count elements, and the
 * stride of a side of length 1 is ignored.
 */
typedef struct {
    const void *data;      /* outputs are written through it all the same */
    int64_t row_stride;    /* 0: dense */
    int64_t column_stride; /* 0: dense, which all but scales must be */
    int64_t batch_stride;  /* 0: all batches share one matrix; for experts, dense */
} sm100emit_tensor;

/*
 * c = activation(alpha * scales * a * b + bias) + residual, or what the config's `kind` says.
 * Start from sm100emit_problem_of(). Members are only ever appended, and those that a program
 * was built without count as zero.
 */
typedef struct {
    size_t size; /* of this struct */
    int64_t m, n, k;
    int64_t batch;
    int64_t global_experts; /* entries of expert_map */
    float alpha;
    float eps;              /* of the norm */
    void *stream;           /* a CUstream or cudaStream_t */
    void *workspace;        /* device memory, 256-byte aligned, for this call alone; or NULL */
    size_t workspace_bytes; /* it need not be cleared */

    sm100emit_tensor a;        /* [M][K], or [K][M] with transpose_a */
    sm100emit_tensor b;        /* [N][K], or [K][N] without transpose_b; one for each expert */
    sm100emit_tensor c;        /* [M][N], or [M][N/2] when gated */
    sm100emit_tensor bias;     /* [N], of c's type */
    sm100emit_tensor residual; /* like c, and may be c itself */
    sm100emit_tensor scale_a, scale_b, scale_c;
    sm100emit_tensor global_scale_a, global_scale_b, global_scale_c;
    sm100emit_tensor offsets;             /* integers: the row at which each expert's rows end */
    sm100emit_tensor row_index;           /* int32: the token of each row */
    sm100emit_tensor b2, bias2, scale_b2; /* the down projection of an MLP or an expert */
    sm100emit_tensor topk_ids, topk_weights;
    sm100emit_tensor expert_map; /* integers: each expert's number on this GPU, or -1 */
    sm100emit_tensor norm_weight;
    sm100emit_tensor b_part2, b_part3; /* further rows of b: k and v after q, or up after gate */
    sm100emit_tensor bias_part2, bias_part3; /* and of the bias */
    sm100emit_tensor zero_b, zero_b2;        /* a byte for each group of int4 or int8 weights */
    sm100emit_tensor global_scale_b2;
    sm100emit_tensor exceptions, exceptions2; /* of bf12: the values that their codes miss */
} sm100emit_problem;

/* One batch on the default stream, with alpha = 1, eps = 1e-6 and no tensors yet. */
static inline sm100emit_problem sm100emit_problem_of(int64_t m, int64_t n, int64_t k)
{
    sm100emit_problem problem;
    memset(&problem, 0, sizeof problem);
    problem.size = sizeof problem;
    problem.m = m;
    problem.n = n;
    problem.k = k;
    problem.batch = 1;
    problem.alpha = 1;
    problem.eps = 1e-6F;
    return problem;
}

/* ---- One call ---- */

/*
 * Puts the best kernel for the problem on its stream, compiling it on first use. A NULL config
 * means a plain bf16 product. The problem supplies what the config leaves out: the sizes, the
 * alignments, whether there is a bias, a residual or an alpha, and the target.
 *
 * It runs in the stream's context. For a default stream that is the current context, unless there
 * is none or the tensors lie on another device: then it is the primary context of their device.
 * It never allocates device memory, and it may be captured into a graph. A plain product needs no
 * workspace, though a few shapes are faster with one.
 */
SM100EMIT_API sm100emit_status sm100emit_run(const sm100emit_config *config,
                                             const sm100emit_problem *problem,
                                             sm100emit_error *err);

/* The kernel that sm100emit_run() launches if it has enough workspace. The library owns it. */
SM100EMIT_API sm100emit_status sm100emit_best_kernel(const sm100emit_config *config,
                                                     const sm100emit_problem *problem,
                                                     const sm100emit_kernel **kernel,
                                                     sm100emit_error *err);

/*
 * Compiles and loads the kernels of `count` problems, in parallel. Loading can wait for the GPU;
 * running a loaded kernel never does. A NULL tensor counts as aligned.
 */
SM100EMIT_API sm100emit_status sm100emit_warm_up(const sm100emit_config *config,
                                                 const sm100emit_problem *problems, size_t count,
                                                 sm100emit_error *err);

/* The same for every M from 1 to the problem's, with its other sizes, strides and alignments. */
SM100EMIT_API sm100emit_status sm100emit_warm_up_layer(const sm100emit_config *config,
                                                       const sm100emit_problem *largest,
                                                       sm100emit_error *err);

/* Has the functions above consult a copy of this table from now on; NULL for none. */
SM100EMIT_API sm100emit_status sm100emit_use_table(const sm100emit_table *table,
                                                   sm100emit_error *err);

/*
 * Unloads every kernel that the library owns and lets go of its contexts. No call may be under
 * way, and no stream or graph may still need one of the kernels.
 */
SM100EMIT_API void sm100emit_unload_all(void);

/* ---- Configs and tuning tables ---- */

/* `source` names the text in messages, and may be NULL. */
SM100EMIT_API sm100emit_status sm100emit_config_parse(const char *text, const char *source,
                                                      sm100emit_config **config,
                                                      sm100emit_error *err);

/* Sets one key from a word such as "epilogue=swiglu". On failure the config is as it was. */
SM100EMIT_API sm100emit_status sm100emit_config_set(sm100emit_config *config, const char *word,
                                                    sm100emit_error *err);
SM100EMIT_API void sm100emit_config_free(sm100emit_config *config);

SM100EMIT_API sm100emit_status sm100emit_table_parse(const char *text, const char *source,
                                                     sm100emit_table **table, sm100emit_error *err);
SM100EMIT_API void sm100emit_table_free(sm100emit_table *table);

typedef enum {
    SM100EMIT_PDL_OFF,
    SM100EMIT_PDL_OVERLAP_AT_END,
    SM100EMIT_PDL_OVERLAP_AT_BEGINNING,
    SM100EMIT_PDL_NO_WAIT_OVERLAP_AT_END,
} sm100emit_pdl_level;

typedef struct {
    const char *a_type, *b_type, *c_type; /* as in a config; NULL is "bf16" */
    int prioritize_compute_over_ctas;     /* waste the least work, rather than use the most SMs */
    int transpose_b;                      /* true: B is [N][K] */
    int m, n, k;
    int cluster_shape[3];
    int num_k_partitions;
    int num_consumer;
    int partitioned_multicast;
    sm100emit_pdl_level pdl_level;
    int k_group_size;        /* 0: automatic */
    int num_pipeline_stages; /* 0: as many as fit */
} sm100emit_small_m;

/* An sm_90a config for a small M, which swaps A and B and sweeps the MMA's N to fill the card. */
SM100EMIT_API sm100emit_status sm100emit_swapAB_smallM(const sm100emit_small_m *args,
                                                       sm100emit_config **config,
                                                       sm100emit_error *err);

/* ---- Plans and PTX: no GPU is touched unless the target is `native` ---- */

/* `table` may be NULL. The plan needs neither argument afterwards. */
SM100EMIT_API sm100emit_status sm100emit_plan_make(const sm100emit_config *config,
                                                   const sm100emit_table *table,
                                                   sm100emit_plan **plan, sm100emit_error *err);
SM100EMIT_API void sm100emit_plan_free(sm100emit_plan *plan);

/* Each of these three gives a string for the caller to free(). First, the PTX module. */
SM100EMIT_API sm100emit_status sm100emit_plan_ptx(const sm100emit_plan *plan, char **text,
                                                  sm100emit_error *err);

/* A config that gives the same PTX, with the reason for each choice. */
SM100EMIT_API sm100emit_status sm100emit_plan_explain(const sm100emit_plan *plan, char **text,
                                                      sm100emit_error *err);

/* The launch contract as JSON: all that it takes to launch the PTX without this library. */
SM100EMIT_API sm100emit_status sm100emit_plan_contract(const sm100emit_plan *plan, char **text,
                                                       sm100emit_error *err);

/* ---- Kernels ---- */

/*
 * Loads the plan into the current context, or else the first device's primary one. `image` is
 * NULL for the plan's own PTX, or other PTX or a cubin that keeps the plan's contract.
 */
SM100EMIT_API sm100emit_status sm100emit_kernel_load(const sm100emit_plan *plan, const void *image,
                                                     sm100emit_kernel **kernel,
                                                     sm100emit_error *err);

/* No stream or graph may still need it. */
SM100EMIT_API void sm100emit_kernel_free(sm100emit_kernel *kernel);

/* The name that a profiler shows for its first launch. It lives as long as the kernel. */
SM100EMIT_API const char *sm100emit_kernel_name(const sm100emit_kernel *kernel);

/* The workspace that a launch needs for the problem's sizes; often none. */
SM100EMIT_API sm100emit_status sm100emit_workspace_size(const sm100emit_kernel *kernel,
                                                        const sm100emit_problem *problem,
                                                        size_t *bytes, sm100emit_error *err);

/* Checks the problem against the kernel and puts it on the stream, in the kernel's context. */
SM100EMIT_API sm100emit_status sm100emit_launch(const sm100emit_kernel *kernel,
                                                const sm100emit_problem *problem,
                                                sm100emit_error *err);

#ifdef __cplusplus
}
#endif

#endif
