/* A short diff of two PTX texts. */
#pragma once

/* The first few places where they part, each cut to a few lines. */
void print_differences(const char *golden, const char *ours);
