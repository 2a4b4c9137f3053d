/* A short diff of two PTX texts. */
#ifndef CLI_DIFF_H
#define CLI_DIFF_H

/* The first few places where they part, each cut to a few lines. */
void print_differences(const char *golden, const char *ours);

#endif
