#include "src/bench/tuning.h"

#include "src/base/text.h"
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

static Text written;

static void read_written(Table *table)
{
    Error err;
    table_free(table);
    if (table_read(table, written.data, written.length, "table", &err))
        bail_out(err.message);
}

/* The number of stages tells the rows apart. */
static void add_winner(Table *table, int m, int stages)
{
    Config shape = shape_of(m), winner = shape;
    winner.num_pipeline_stages = stages;
    Config row = tuning_row(&shape, &winner);
    Text text = {0};
    tuning_add_row(span_of(written.data), table, &row, &text);
    text_free(&written);
    written = text;
    read_written(table);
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
    text_add(&written, "");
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

static void test_comments(void)
{
    static const char head[] =
        "# Our card.\r\nN = 64\r\nK = 64\r\nnum_consumer = 1 # for all\r\n\r\n";
    static const char tail[] = "# Large.\n[row]\nM = 100\nM_end = 200 # no line end";
    Table table = {0};
    text_free(&written);
    text_printf(&written, "%s# Small.\n[row]\ntarget = sm_90a # ours\nM = 33\nM_end = 65\n\n%s",
                head, tail);
    read_written(&table);
    add_winner(&table, 64, 2);
    add_winner(&table, 128, 3);
    add_winner(&table, 512, 4);
    ok(!strncmp(written.data, head, strlen(head)), "the text before the rows stays as it was");
    has_str(written.data, tail, "as does a row that stays, below its comment");
    has_str(written.data, "# Small.\n[row]\ntarget = sm_90a\nM = 33",
            "a replaced row keeps its own");
    has_str(written.data, "# ours", "and those on its lines");
    ok(stages_at(&table, 64) == 2 && stages_at(&table, 128) == 3 && stages_at(&table, 512) == 4,
       "the new rows are chosen");
    is_int(table.rows[0].config.num_consumer, AUTO, "and the shared settings do not reach them");
    table_free(&table);
    text_free(&written);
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
    test_comments();
    test_winner();
    return done_testing();
}
