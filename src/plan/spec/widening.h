/* How registers turn narrow weights into the MMA's 16-bit A operand. */
#pragma once

#include "src/plan/spec/contract.h"

/* Codes first become exact 16-bit numbers, two at a time. This is what happens to those. */
typedef enum {
    WIDEN_AS_THEY_ARE,
    WIDEN_BY_SCALE,     /* one multiplication */
    WIDEN_IN_ONE_FMA,   /* which also makes the numbers */
    WIDEN_BY_TWO_PARTS, /* of an f16 scale, each exact in bf16 */
    WIDEN_THROUGH_F32,
} WideningMethod;

typedef struct {
    WideningMethod method;
    DataType exact;   /* the type of those numbers */
    int code_shift;   /* they are 2 to this power too small, */
    int weight_shift; /* and so are the weights, which the epilogue makes up for */
} WideningRecipe;

/* A K tile's scales or zero points in shared memory, row after row. */
typedef struct {
    Tensor tensor;
    DataType type;
    int offset, pitch;
    int piece;   /* bytes of one copy */
    bool shifts; /* rows begin anywhere within a word, in memory and so here */
} GroupTable;

static inline int size_of_entry(const GroupTable *table)
{
    return type_bits(table->type) / 8;
}

/* In an A operand, a quad of lanes shares two rows, and a lane has every fourth pair along K. */
enum { QUAD = 4, OWN_ROWS = 2, ROWS_APART = 8, PAIR_APART = 8 };

enum { SCALE_TABLE, ZERO_TABLE, GROUP_TABLES };
enum { DEEPEST_K_TILE = 256, WIDEST_CHUNK = 64, MOST_WIDENED_BLOCKS = 4 };

typedef struct {
    WideningRecipe recipe;
    bool converts_fp8; /* by an instruction */
    int chunk;         /* the depth of K that is read and widened at a time */
    int groups;        /* that a K tile touches in each row, or 0 */
    int table_count;
    GroupTable tables[GROUP_TABLES];
} Widening;
