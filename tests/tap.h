/* The Test Anything Protocol for C tests. Each check returns whether it passed. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TAP_PRINTF(index) __attribute__((format(printf, index, (index) + 1), unused))

static int tap_count, tap_failures;

static inline bool tap_report(bool passed, const char *format, va_list args)
{
    tap_failures += !passed;
    printf("%s %d - ", passed ? "ok" : "not ok", ++tap_count);
    vprintf(format, args);
    putchar('\n');
    fflush(stdout);
    return passed;
}

/* Ends a variadic check whose last named parameter is `format`. */
#define TAP_REPORT(passed)            \
    va_list args;                     \
    va_start(args, format);           \
    tap_report(passed, format, args); \
    va_end(args)

/* A comment, which may have several lines. */
TAP_PRINTF(1) static inline void diag(const char *format, ...)
{
    char text[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    for (char *rest = text; rest;)
        printf("# %s\n", strsep(&rest, "\n"));
    fflush(stdout);
}

TAP_PRINTF(2) static inline bool ok(bool passed, const char *format, ...)
{
    TAP_REPORT(passed);
    return passed;
}

TAP_PRINTF(3) static inline bool is_int(long long got, long long want, const char *format, ...)
{
    TAP_REPORT(got == want);
    if (got != want)
        diag(" got: %lld\nwant: %lld", got, want);
    return got == want;
}

TAP_PRINTF(3) static inline bool is_str(const char *got, const char *want, const char *format, ...)
{
    bool passed = got && !strcmp(got, want);
    TAP_REPORT(passed);
    if (!passed)
        diag(" got: %s\nwant: %s", got ? got : "NULL", want);
    return passed;
}

TAP_PRINTF(3) static inline bool has_str(const char *got, const char *part, const char *format, ...)
{
    bool passed = got && strstr(got, part);
    TAP_REPORT(passed);
    if (!passed)
        diag("  got: %s\nlacks: %s", got ? got : "NULL", part);
    return passed;
}

static inline void skip(const char *why)
{
    printf("ok %d # SKIP %s\n", ++tap_count, why);
}

/* For a failure after which no later check means anything. */
static inline _Noreturn void bail_out(const char *why)
{
    printf("Bail out! %s\n", why);
    exit(1);
}

/* `return done_testing();` ends main. */
static inline int done_testing(void)
{
    printf("1..%d\n", tap_count);
    return tap_failures != 0;
}
