#include "src/cli/diff.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static size_t line_length(const char *text)
{
    size_t length = strcspn(text, "\n");
    return length + (text[length] != '\0');
}

/* A line without the hash of a kernel's name, which changes with any choice and tells nothing. */
static size_t telling_length(const char *line)
{
    bool names = !strncmp(line, "// Launch ", 10) || !strncmp(line, ".visible .entry ", 16);
    const char *hash = names ? memrchr(line, '_', line_length(line)) : NULL;
    return hash ? (size_t)(hash - line) : line_length(line);
}

static bool lines_agree(const char *a, const char *b)
{
    return telling_length(a) == telling_length(b) && !memcmp(a, b, telling_length(a));
}

static const char *skip_lines(const char *text, int count)
{
    while (count--)
        text += line_length(text);
    return text;
}

/* The fewest lines to skip in each text, after which the two agree on some lines in a row. */
static void find_common_lines(const char *const texts[2], int skipped[2])
{
    enum { FARTHEST = 200, IN_A_ROW = 3 };
    for (int total = 1; total < FARTHEST; total++)
        for (skipped[0] = 0; skipped[0] <= total; skipped[0]++) {
            skipped[1] = total - skipped[0];
            int agreed = 0;
            while (agreed < IN_A_ROW && lines_agree(skip_lines(texts[0], skipped[0] + agreed),
                                                    skip_lines(texts[1], skipped[1] + agreed)))
                agreed++;
            if (agreed == IN_A_ROW)
                return;
        }
    skipped[0] = skipped[1] = FARTHEST;
}

void print_differences(const char *golden, const char *ours)
{
    enum { MOST_PLACES = 6, MOST_LINES = 4 };
    const char *texts[] = {golden, ours};
    int places = 0;
    for (int line = 1; (*texts[0] || *texts[1]) && places < MOST_PLACES;) {
        int skipped[] = {1, 1};
        bool differs = !lines_agree(texts[0], texts[1]);
        if (differs) {
            find_common_lines(texts, skipped);
            printf("  at line %d\n", line);
            places++;
        }
        for (int side = 0; side < 2; side++)
            for (int i = 0; i < skipped[side] && *texts[side]; i++) {
                if (differs && i < MOST_LINES)
                    printf("  %c %.*s\n", "-+"[side], (int)strcspn(texts[side], "\n"), texts[side]);
                texts[side] = skip_lines(texts[side], 1);
            }
        line += skipped[0];
    }
    if (!places)
        printf("  only in the hash that ends the kernels' names\n");
}
