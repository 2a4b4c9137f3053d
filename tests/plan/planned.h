/* Plans from words, for tests. */
#pragma once

#include "src/config/reader.h"
#include "src/plan/plan.h"
#include "tests/tap.h"

static inline Config config_of_list(const char *format, va_list args)
{
    char words[1024];
    vsnprintf(words, sizeof words, format, args);
    Config config;
    Error err;
    config_init(&config);
    for (char *rest = words; rest;)
        if (config_read_word(&config, strsep(&rest, " "), &err))
            bail_out(err.message);
    return config;
}

TAP_PRINTF(1) static inline Config config_of_words(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    Config config = config_of_list(format, args);
    va_end(args);
    return config;
}

/* The message of the refusal, or NULL. */
TAP_PRINTF(2) static inline const char *plan_words(Plan *plan, const char *format, ...)
{
    static Error err;
    va_list args;
    va_start(args, format);
    Config config = config_of_list(format, args);
    va_end(args);
    return plan_make(plan, &config, NULL, &err) ? err.message : NULL;
}

typedef struct {
    const char *words, *key, *advice;
} Refusal;

static inline void are_refused(const char *target, const Refusal *cases, int count)
{
    static Plan refused;
    for (const Refusal *it = cases; it < cases + count; it++) {
        const char *message = plan_words(&refused, "target=%s %s", target, it->words);
        has_str(message, it->key, "%s: the key", it->words);
        has_str(message, it->advice, "%s: the advice", it->words);
    }
}
