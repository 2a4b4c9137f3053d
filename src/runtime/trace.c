#include "src/runtime/trace.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

double trace_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

void trace_log(const char *format, ...)
{
    const char *setting = secure_getenv("SM100EMIT_LOG");
    if (!setting || !*setting || strcmp(setting, "0") == 0)
        return;
    char line[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    fprintf(stderr, "sm100emit: %s\n", line);
}

void trace_dump(const char *name, const Text *ptx)
{
    const char *folder = secure_getenv("SM100EMIT_DUMP");
    if (!folder || !*folder)
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s.ptx", folder, name);
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(ptx->data, 1, ptx->length, file) == ptx->length;
    if ((file && fclose(file) != 0) || !written)
        fprintf(stderr, "sm100emit: SM100EMIT_DUMP: cannot write %s: %m\n", path);
}
