/* How the library reports failure. */
#pragma once

#include <sm100emit.h>

typedef sm100emit_status Status;
typedef sm100emit_error Error;

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Fills `err`, which may be NULL, and returns `status`. */
PRINTF_LIKE(3) Status fail(Error *err, Status status, const char *format, ...);

#define TRY(call)                \
    do {                         \
        Status status_ = (call); \
        if (status_)             \
            return status_;      \
    } while (0)
