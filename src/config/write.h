#pragma once

#include "src/base/text.h"
#include "src/config/config.h"

/*
 * Writes each field that is not as config_init leaves it, and a target that was named.
 * `comments` is by Field, or NULL.
 */
void config_write(const Config *config, const char *const *comments, Text *out);
void config_write_value(const Config *config, Field field, Text *out);

/* One object that holds every key; AUTO is null. */
void config_write_json(const Config *config, Text *out);
