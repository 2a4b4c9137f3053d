/* What the public functions share. */
#pragma once

#include "src/base/error.h"

#define REQUIRE_POINTER(pointer)                                           \
    do {                                                                   \
        if (!(pointer))                                                    \
            return fail(err, SM100EMIT_EARGUMENT, "%s is NULL", #pointer); \
    } while (0)

/* A result starts as nothing, and so it stays if the call fails. */
#define CLEAR_RESULT(pointer)     \
    do {                          \
        REQUIRE_POINTER(pointer); \
        *(pointer) = 0;           \
    } while (0)
