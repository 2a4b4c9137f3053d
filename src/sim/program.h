/* A kernel as the parser leaves it and the machine runs it. */
#pragma once

#include "src/sim/heap.h"
#include "src/sim/number.h"

enum {
    WARP_SIZE = 32,
    SINK_SLOT = 0,     /* the register that `_` names */
    SHARED_BASE = 1024 /* the system keeps the first kilobyte of shared memory */
};

typedef enum {
    SPACE_GENERIC,
    SPACE_GLOBAL,
    SPACE_SHARED,  /* .shared::cta */
    SPACE_CLUSTER, /* .shared::cluster */
    SPACE_PARAM,
    SPACE_LOCAL,
    SPACE_CONST,
} Space;

typedef enum { SCOPE_CTA, SCOPE_CLUSTER, SCOPE_GPU, SCOPE_COUNT } Scope;

/* An instruction's .sem and .scope. */
typedef struct {
    bool strong, acquire, release;
    Scope scope;
    bool only_shared; /* a fence's .sync_restrict */
} Ordering;

typedef enum {
    OPERAND_REGISTER, /* also special registers, variables' addresses and `_` */
    OPERAND_CONSTANT,
    OPERAND_VECTOR,  /* {items} */
    OPERAND_PAIR,    /* item|item */
    OPERAND_ADDRESS, /* [base+value] or [base, {items}]; it reads as its base */
    OPERAND_LABEL,   /* value is the target; a .branchtargets list has them as items */
} OperandKind;

typedef struct Operand {
    OperandKind kind;
    uint32_t slot;       /* a register's row in the register file; a .b128 has the next too */
    const uint64_t *row; /* a constant's value in every lane; NULL for a register */
    uint64_t value;
    uint8_t bits;   /* a register's width; 1 for a predicate */
    bool negated;   /* !predicate */
    bool read_only; /* not a declared register */
    bool real;      /* a constant that is still a double */
    uint32_t count;
    struct Operand *items;
} Operand;

typedef enum {
    CONVERGE_NONE,
    CONVERGE_WARP, /* .aligned: waits for the whole warp, which must agree on the guard */
    CONVERGE_MASK, /* waits for the lanes that the last operand names */
} Convergence;

typedef struct Step Step;

typedef struct Instr {
    void (*run)(Step *step);
    bool (*admits)(Step *step); /* asked first, and may block the step; NULL if all may run */
    const void *form;           /* what else the decoder found, in a struct of the family's own */
    Type type;
    Convergence convergence;
    const Operand *guard; /* NULL if there is none */
    Operand *operands;
    uint32_t operand_count;
    uint32_t *fragments; /* the registers that it uses and some wgmma uses too */
    uint32_t fragment_count;
    int line;
    const char *opcode; /* with its modifiers, as written */
} Instr;

typedef enum {
    SPECIAL_TID,
    SPECIAL_NTID,
    SPECIAL_CTAID,
    SPECIAL_NCTAID,
    SPECIAL_CLUSTERID,
    SPECIAL_NCLUSTERID,
    SPECIAL_CLUSTER_CTAID,
    SPECIAL_CLUSTER_NCTAID,
    SPECIAL_CLUSTER_CTARANK, /* this and the rest have no .x, .y and .z */
    SPECIAL_CLUSTER_NCTARANK,
    SPECIAL_IS_EXPLICIT_CLUSTER,
    SPECIAL_LANEID,
    SPECIAL_WARPID,
    SPECIAL_LANEMASK_EQ,
    SPECIAL_LANEMASK_LT,
    SPECIAL_LANEMASK_LE,
    SPECIAL_LANEMASK_GT,
    SPECIAL_LANEMASK_GE,
    SPECIAL_SMID,
    SPECIAL_NSMID,
    SPECIAL_DYNAMIC_SMEM_SIZE,
    SPECIAL_STATIC_SHARED, /* a variable's address; `detail` is its offset */
    SPECIAL_DYNAMIC_SHARED,
} Special;

/* A register that holds a value from the start. */
typedef struct {
    uint32_t slot;
    Special special;
    uint32_t detail; /* 0 to 2 for .x to .z */
} Preset;

typedef struct Program {
    Instr *code; /* ends with an exit */
    uint32_t length;
    uint32_t slot_count;
    Preset *presets;
    uint32_t preset_count;
    uint32_t dynamic_shared_start;
    uint32_t local_bytes; /* of each thread */
} Program;
