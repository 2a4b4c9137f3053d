/* Comparing a kernel's output with the reference, and saying what differs. */
#pragma once

#include "src/base/text.h"
#include "src/check/array.h"
#include "src/check/estimate.h"

typedef enum {
    FLAW_WRONG,     /* an element is outside its tolerance */
    FLAW_UNWRITTEN, /* an element still holds poison */
    FLAW_STRAY,     /* a byte that the kernel must leave alone has changed */
    FLAW_COUNT,
} Flaw;

/* A stray byte is placed as an element would be, so its column may lie outside the row. */
typedef struct {
    Tensor tensor;
    int64_t at[3]; /* batch, row, column */
    double got;
    Estimate want;
} Finding;

enum { FINDINGS_KEPT = 4 };

typedef struct {
    int64_t count;
    int64_t low[3], high[3];      /* the box that holds them all */
    Finding first[FINDINGS_KEPT]; /* in the order of their coordinates */
} Findings;

/* Zero is the verdict on nothing. */
typedef struct {
    int64_t compared;
    double tolerance_used; /* the largest share that a passing element needed */
    Findings flaws[FLAW_COUNT];
} Verdict;

/*
 * The element passes if some number within the estimate's error rounds to it. So the output's
 * type adds no slack of its own: a second rounding fails, and an error of 0 asks for equality.
 */
void verdict_compare(Verdict *verdict, const Array *output, int64_t batch, int64_t row,
                     int64_t column, Estimate want);

/*
 * Looks at every byte of an output. Its elements must have lost their poison. The bytes between
 * them must hold poison still, or what `before` holds if that is not NULL.
 */
void verdict_scan(Verdict *verdict, const Array *output, const Array *before);

/* Several threads may merge into one total at once. */
void verdict_merge(Verdict *total, const Verdict *part);

bool verdict_passed(const Verdict *verdict);

/* A few indented lines for each kind of flaw. */
void verdict_write(const Verdict *verdict, Text *out);
