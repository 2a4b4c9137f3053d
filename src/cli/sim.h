/* `sm100emit sim`: the buffers, tensor maps and arguments that the user describes. */
#pragma once

#include "src/cli/cli.h"
#include "src/runtime/driver.h"

/* A piece of a command-line word. */
typedef struct {
    const char *start;
    int length;
} Piece;

typedef struct {
    CUtensorMap map;
    Piece name;
    bool is_map;
    CUdeviceptr address; /* of a buffer */
    size_t bytes;
} Definition;

typedef struct {
    Definition items[MAX_REPEATS];
    int count;
    const Driver *driver;
} Definitions;

/* Each takes the argument of the option that it is named for. */
Status sim_buffer(Definitions *names, const char *word, Error *err);
Status sim_load(Definitions *names, const char *word, Error *err);
Status sim_map(Definitions *names, const char *word, Error *err);
Status sim_constant(Definitions *names, const char *word, Error *err);
Status sim_check_save(Definitions *names, const char *word, Error *err);
Status sim_save(Definitions *names, const char *word, Error *err);

/* Fills one parameter, which starts out zeroed. */
Status sim_argument(Definitions *names, const char *word, uint8_t *value, size_t bytes, Error *err);

/* Reads "4x2x1". Numbers that the text leaves out keep their values. Returns how many, or 0. */
int sim_numbers(Piece text, uint64_t *numbers, int most);

Piece sim_piece(const char *word);
