#include "src/base/error.h"

#include <stdarg.h>
#include <stdio.h>

Status fail(Error *err, Status status, const char *format, ...)
{
    if (!err)
        return status;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->status = status;
    err->line = 0;
    return status;
}
