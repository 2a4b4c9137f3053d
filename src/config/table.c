#include "src/config/table.h"

#include <stdio.h>
#include <stdlib.h>

#include "src/config/field.h"
#include "src/config/reader.h"

static Status refuse_row(const TableRow *row, int number, const char *cause, Error *err)
{
    char name[32];
    snprintf(name, sizeof name, "row %d", number);
    return config_refuse_at(&row->config, row->line, name, cause, err);
}

static Status finish_row(TableRow *row, int number, Error *err)
{
    Config *config = &row->config;
    if (config->m == AUTO || config->n == AUTO || config->k == AUTO)
        return refuse_row(row, number, "a row is chosen by M, N and K; give all three", err);
    if (config->target == TARGET_NATIVE)
        return refuse_row(row, number, "native is no fixed target; name one, or none for any", err);
    if (config->m_end == AUTO)
        config->m_end = config->m + 1;
    if (config->m_end > config->m)
        return SM100EMIT_OK;
    char cause[96];
    snprintf(cause, sizeof cause, "the range [%d, %d) is empty; M_end must be greater than M",
             config->m, config->m_end);
    return refuse_row(row, number, cause, err);
}

/* The array is full whenever its count is a power of two. */
static Status append(Table *table, const TableRow *row, Error *err)
{
    if (table->count == TABLE_MAX_ROWS)
        return fail(err, SM100EMIT_ECONFIG, "%s:%d: a tuning table may have at most %d rows",
                    row->config.source, row->line, TABLE_MAX_ROWS);
    if (!table->count || is_power_of_two(table->count)) {
        TableRow *rows = reallocarray(table->rows, (size_t)MAX(2 * table->count, 1), sizeof *rows);
        if (!rows)
            return fail(err, SM100EMIT_ENOMEM, "out of memory for the tuning table");
        table->rows = rows;
    }
    table->rows[table->count++] = *row;
    return SM100EMIT_OK;
}

static Status read_rows(Table *table, Span text, const char *source, Error *err)
{
    Reader reader;
    int next_line;
    TRY(reader_open(&reader, &config_unsaid, text, source ? source : "table", err));
    TRY(reader_section(&reader, &next_line));
    const Config shared = reader.config;
    if (!next_line && config_hash(&shared) != config_hash(&config_unsaid))
        return config_refuse_at(&shared, NOT_GIVEN, NULL,
                                "has settings but no entry; start each with a line [row]", err);

    for (int number = 1; next_line; number++) {
        TableRow row = {.line = next_line};
        reader.config = shared;
        TRY(reader_section(&reader, &next_line));
        row.config = reader.config;
        TRY(finish_row(&row, number, err));
        TRY(append(table, &row, err));
    }
    return SM100EMIT_OK;
}

Status table_read(Table *table, const char *text, size_t length, const char *source, Error *err)
{
    int count = table->count;
    Status status =
        read_rows(table, length ? (Span){text, text + length} : span_of(""), source, err);
    if (status && !count)
        table_free(table);
    if (status)
        table->count = count;
    return status;
}

void table_free(Table *table)
{
    free(table->rows);
    *table = (Table){0};
}

/* Spells out what was left unsaid and drops the range, so that equal problems are equal. */
static Config problem_of(const Config *config)
{
    Config problem = *config;
    config_fill_defaults(&problem);
    int *operands[] = {&problem.a_alignment, &problem.b_alignment, &problem.c_alignment};
    for (int i = 0; i < COUNT_OF(operands); i++)
        if (*operands[i] == AUTO)
            *operands[i] = problem.alignment == AUTO ? 16 : problem.alignment;
    problem.m = problem.m_end = problem.alignment = problem.b_scale_alignment = AUTO;
    problem.weight_only = problem.weight_only == true;
    problem.b_part2_rows = problem.b_part3_rows = AUTO; /* any tile takes weights in parts */
    problem.batch_size = MAX(problem.batch_size, 1);
    return problem;
}

static bool same_problem(const Config *row, const Config *wanted)
{
    Config problem = problem_of(row);
    if (!config_says(row, FIELD_TARGET))
        problem.target = wanted->target;
    for (Field field = 0; field < FIELD_COUNT; field++)
        if (field_info[field].group != GROUP_CHOICE && !config_same_field(&problem, wanted, field))
            return false;
    return true;
}

const TableRow *table_find(const Table *table, const Config *config)
{
    Config wanted = problem_of(config);
    for (int i = 0; table && i < table->count; i++) {
        const Config *row = &table->rows[i].config;
        if (row->n == config->n && row->k == config->k && row->m <= config->m &&
            config->m < row->m_end && same_problem(row, &wanted))
            return &table->rows[i];
    }
    return NULL;
}
