/* Plans from words, for tests. */
#ifndef TESTS_PLAN_PLANNED_H
#define TESTS_PLAN_PLANNED_H

#include "src/plan/plan.h"
#include "tests/tap.h"

/* The message of the refusal, or NULL. */
TAP_PRINTF(2) static inline const char *plan_words(Plan *plan, const char *format, ...)
{
    static Error err;
    char words[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(words, sizeof words, format, args);
    va_end(args);

    Config config;
    config_init(&config);
    for (char *rest = words; rest;)
        if (config_read_word(&config, strsep(&rest, " "), &err))
            bail_out(err.message);
    return plan_make(plan, &config, NULL, &err) ? err.message : NULL;
}

#endif
