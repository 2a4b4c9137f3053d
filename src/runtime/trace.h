/* What SM100EMIT_LOG and SM100EMIT_DUMP ask for. Neither is looked at by a cached call. */
#pragma once

#include "src/base/text.h"

/* In milliseconds. */
double trace_clock(void);

/* A line on standard error, if SM100EMIT_LOG is set to anything but 0. */
PRINTF_LIKE(1) void trace_log(const char *format, ...);

/* Writes NAME.ptx into the folder that SM100EMIT_DUMP names, if it is set. */
void trace_dump(const char *name, const Text *ptx);
