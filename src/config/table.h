/* A tuning table: configs, one `[row]` each, chosen by N, K and M in [M, M_end). */
#pragma once

#include "src/config/config.h"

enum { TABLE_MAX_ROWS = 100000 };

typedef struct {
    Config config;
    int line; /* of its `[row]` */
} TableRow;

/* Zero is the empty table. */
struct sm100emit_table {
    TableRow *rows;
    int count;
};
typedef struct sm100emit_table Table;

/*
 * Appends the text's rows. Settings before the first `[row]` hold for all of them.
 * On failure the table is as it was.
 */
Status table_read(Table *table, const char *text, size_t length, const char *source, Error *err);
void table_free(Table *table);

/* The first row whose range holds M, and whose other problem fields are the config's; or NULL. */
const TableRow *table_find(const Table *table, const Config *config);
