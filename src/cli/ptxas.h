#pragma once

#include "src/base/text.h"

/*
 * Appends the cubin for the PTX's own .target to `cubin`, which the caller frees in any case.
 * Runs $PTXAS, or else ptxas from the PATH. It prints nothing and leaves no file.
 */
Status ptxas_assemble(const char *ptx, Text *cubin, Error *err);

/* The same, and appends all that `ptxas -v` said to `log`, whether or not it failed. */
Status ptxas_assemble_logged(const char *ptx, Text *cubin, Text *log, Error *err);
