/*
 * The fifth-generation tensor core: what its files share.
 *
 * Tensor memory is ordered apart from all other memory. What a warp learns from a barrier counts
 * for tensor memory only after its fence::after_thread_sync, and other warps can learn that its
 * loads and stores are over only after its wait and its fence::before_thread_sync.
 */
#pragma once

#include "src/sim/isa/matrix.h"
#include "src/sim/parse/decode.h"

enum {
    TENSOR_LANES = 128,
    TENSOR_COLUMNS = 512,
    TENSOR_PITCH = TENSOR_COLUMNS + 16, /* keeps the lanes in different sets of the host's cache */
    QUARTER_LANES = 32,                 /* what one warp can reach */
    BAND_LANES = 16,                    /* no access is finer, so these share their histories */
};

/* A rectangle of tensor memory. */
typedef struct {
    uint32_t lane, column, lanes, columns;
} Region;

/* An alloc, dealloc or relinquish, on which the two CTAs of a pair must agree. */
typedef struct {
    int action;
    uint32_t columns;
    uint32_t luck; /* picks among the free places */
} Request;

typedef struct TensorCta {
    float words[TENSOR_LANES][TENSOR_PITCH];
    Cell cells[TENSOR_LANES / BAND_LANES][TENSOR_COLUMNS];
    struct {
        uint32_t first, count; /* of the allocation that the column is in; count is 0 if free */
        Origin origin;
    } columns[TENSOR_COLUMNS];
    uint32_t group;           /* the kernel's .cta_group; 0 until an instruction names it */
    uint32_t last_allocation; /* its columns; 0 before the first */
    bool relinquished;
    bool saw_failed_cancel; /* cluster launch control has no other state */
    Signal changed;         /* columns were freed, or the peer made a request */
    Request requests[2];    /* the last two: a CTA is at most one ahead of its peer */
    uint32_t request_count;
} TensorCta;

/* One thread's MMAs, copies and commits. They complete in order. */
typedef struct {
    TaskQueue queue;
    Agent agent;
} Pipe;

/* One warp's loads, or its stores. They happen at once, but count as over only after a wait. */
typedef struct {
    Agent agent;
    uint32_t issued, awaited;
} Transfers;

typedef struct TensorWarp {
    Clock ordered; /* what its next access to tensor memory comes after */
    Transfers loads, stores;
    Pipe *pipes[WARP_SIZE];
    bool awaits_peer;
} TensorWarp;

/* The first member of an MMA's or a copy's own struct. */
typedef struct {
    Task task;
    Clock ordered;
    Agent agent;
    uint32_t group;
} PipeTask;

/* The first member of every form that has a .cta_group. */
typedef struct {
    uint32_t group;
} GroupForm;

/* family.c */

extern const Opcode tcgen05_opcodes[];
void tensor_check_target(const Decoder *decoder);
void *tensor_decode_group(Decoder *decoder, size_t form_bytes);
uint32_t tensor_group(const Step *step); /* checked against the kernel and the cluster */
TensorCta *tensor_cta(Cta *cta);
TensorWarp *tensor_warp(const Step *step);
Cta *tensor_member(Cta *cta, uint32_t group, uint32_t index); /* of the CTA's pair, or itself */

/* tensor_memory.c */

void tensor_decode_allocation(Decoder *decoder);
Region tensor_region(uint64_t address, uint32_t lanes, uint32_t columns);
Access tensor_access(Machine *machine, Origin origin, const Clock *clock, Stamp stamp,
                     AccessKind kind);
void tensor_touch(Access *access, Cta *cta, Region region); /* checks bounds, lifetime and races */
void tensor_require_written(const Access *access, Cta *cta, Region region);

enum { TENSOR_ALLOC, TENSOR_DEALLOC, TENSOR_RELINQUISH };

/* transfer.c */

void tensor_decode_transfer(Decoder *decoder);
void tensor_decode_wait(Decoder *decoder);
void tensor_decode_fence(Decoder *decoder);
const Clock *tensor_order(const Step *step);

enum { TENSOR_LOAD, TENSOR_STORE };
enum { FENCE_BEFORE, FENCE_AFTER };

/* pipe.c */

void tensor_decode_commit(Decoder *decoder);
void tensor_decode_copy(Decoder *decoder);
void *pipe_submit(const Step *step, uint32_t lane, size_t bytes, void (*complete)(Task *task));
Access pipe_tensor_access(const PipeTask *task, AccessKind kind);
Access pipe_shared_access(const PipeTask *task);
SharedMatrix pipe_shared_matrix(const Step *step, int operand, uint32_t lane, bool mn_major);

/* mma_decode.c, mma.c */

typedef struct {
    Type type;
    SharedMatrix matrix;
    bool in_tensor_memory; /* from `column` on, and then there is no matrix */
    uint32_t column;
    uint32_t scale_column, scale_byte;
} Factor;

/* One tcgen05.mma, with its descriptors read and checked. */
typedef struct {
    uint32_t m, n, k;
    Factor a, b;
    uint32_t accumulator; /* its address */
    bool accumulate, negate;
    Type scale_type;
    uint32_t scales; /* in each row; 0 without block scaling */
} Mma;

void tensor_decode_mma(Decoder *decoder);
void mma_submit(const Step *step, uint32_t lane, const Mma *mma);

/* census.c */

bool census_is_open(void);

/* Appends a line to the file that SM100SIM_CENSUS names, if it names one. */
void census_note(const char *format, ...) PRINTF(1);

/* launch_control.c */

extern const Opcode launch_control_opcodes[];
