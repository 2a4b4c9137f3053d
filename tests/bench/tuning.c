#include "src/bench/tuning.h"

#include "tests/tap.h"

static Config shape_of(int m)
{
    Config config;
    config_init(&config);
    config.target = TARGET_SM90A;
    config.m = m;
    config.n = config.k = 64;
    return config;
}

/* The number of stages tells the rows apart. */
static void add_winner(Table *table, int m, int stages)
{
    Config shape = shape_of(m), winner = shape;
    winner.num_pipeline_stages = stages;
    Config row = tuning_row(&shape, &winner);
    Text text = {0};
    Error err;
    tuning_write_table(table, &row, &text);
    table_free(table);
    if (table_read(table, text.data, text.length, "table", &err))
        bail_out(err.message);
    text_free(&text);
}

static int stages_at(const Table *table, int m)
{
    Config shape = shape_of(m);
    const TableRow *row = table_find(table, &shape);
    return row ? row->config.num_pipeline_stages : 0;
}

static void test_rows(void)
{
    Table table = {0};
    add_winner(&table, 64, 2);
    add_winner(&table, 48, 3);
    add_winner(&table, 80, 4);
    is_int(stages_at(&table, 48), 3, "a row goes before a wider one that holds its M");
    is_int(stages_at(&table, 64), 2, "and a later, larger M does not hide an earlier one");
    is_int(stages_at(&table, 65), 4, "an M between two takes the larger's row");
    is_int(stages_at(&table, 24) + stages_at(&table, 81), 0,
           "a row holds from half its M to its M");
    add_winner(&table, 64, 5);
    ok(stages_at(&table, 64) == 5 && table.count == 3, "a shape tuned again replaces its row");
    table_free(&table);
}

static void test_winner(void)
{
    static const Result results[] = {{OUTCOME_FAILED, .us = {1}},
                                     {OUTCOME_TIMED, .us = {2}},
                                     {OUTCOME_PASSED, .us = {4}},
                                     {OUTCOME_PASSED, .us = {3}}};
    ok(tuning_winner(results, 4) == &results[3], "the winner is the fastest that passed");
    ok(!tuning_winner(results, 2), "an unchecked kernel never wins");
}

int main(void)
{
    test_rows();
    test_winner();
    return done_testing();
}
