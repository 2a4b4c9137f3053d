/*
 * Descriptors are built at run time, so only the simulator can say which of their modes a kernel
 * uses. The tests compare our kernels' modes with those of kernels proven on real cards.
 */
#include "src/sim/tensor_core5/tcgen05.h"

#include <stdio.h>
#include <stdlib.h>

static const char *census_path(void)
{
    return secure_getenv("SM100SIM_CENSUS");
}

bool census_is_open(void)
{
    return census_path() != NULL;
}

void census_note(const char *format, ...)
{
    const char *path = census_path();
    FILE *file = path ? fopen(path, "ae") : NULL;
    if (!file)
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(file, format, arguments);
    va_end(arguments);
    (void)fputc('\n', file);
    (void)fclose(file);
}
