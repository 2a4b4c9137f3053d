/* The properties that a random case is held to. */
#pragma once

#include "tests/property/draw.h"

typedef struct {
    bool failed;
    Status status; /* OK if the case ran to its end */
    double tolerance_used;
    Text report; /* the caller frees it */
} Result;

typedef Result Mode(const Draw *draw, Where where);

/* The output matches the reference. */
Result mode_run(const Draw *draw, Where where);

/* ptxas takes the kernel with no spill and no warning. */
Result mode_assemble(const Draw *draw, Where where);

/* The simulator and the GPU give the same bytes. */
Result mode_bits(const Draw *draw, Where where);

/* The simplest config and problem that it finds to fail in the same way. */
Draw shrink(Draw draw, Mode *mode, Where where, Status status);
