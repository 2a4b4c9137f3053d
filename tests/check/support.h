/* What the tests of this folder share. */
#pragma once

#include "src/base/math.h"
#include "src/check/trial.h"
#include "src/config/reader.h"
#include "tests/tap.h"

/* From key=value words with spaces between them. */
static inline Config config_of(const char *words)
{
    Config config;
    Error err;
    char copy[512];
    config_init(&config);
    snprintf(copy, sizeof copy, "%s", words);
    for (char *rest = copy, *word; (word = strsep(&rest, " "));)
        if (*word && config_read_word(&config, word, &err))
            bail_out(err.message);
    return config;
}
