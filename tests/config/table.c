#include "src/config/table.h"
#include "src/base/math.h"
#include "src/config/reader.h"
#include "src/config/write.h"
#include "tests/tap.h"

static const char rows[] = "N = 64\nK = 32\n"                              /* line 1 */
                           "[row]\nM = 8\n"                                /* 3 */
                           "[row]\nM = 4\nM_end = 16\n"                    /* 5 */
                           "[row]\nM = 20\ntarget = sm_100a\n"             /* 8 */
                           "[ROW]\nM = 8\nregister_swiglu = true\n"        /* 11 */
                           "[row]\nM = 8\nK = 48\nbatch_size = 4\n"        /* 14 */
                           "[row]\nM = 30\na_type = f16\nalignment = 4\n"; /* 18 */

static Table table;
static Error err;

static Status add_rows(Table *to, const char *text)
{
    return table_read(to, text, strlen(text), "t", &err);
}

static int line_found(const Table *in, const char *settings)
{
    Config config;
    config_init(&config);
    config.n = 64;
    config.k = 32;
    if (config_read(&config, settings, strlen(settings), "c", &err))
        bail_out(err.message);
    const TableRow *row = table_find(in, &config);
    return row ? row->line : 0;
}

static void test_lookups(void)
{
    static const struct {
        const char *settings, *rule;
        int line;
    } lookups[] = {
        {"M=8", "the first of two rows wins", 3},
        {"M=9", "M_end is M + 1 if unsaid", 5},
        {"M=4", "a range holds its start", 5},
        {"M=16", "but not its end", 0},
        {"M=3", "nor what lies before", 0},
        {"", "no M, no row", 0},
        {"M=8\nN=65", "N must agree", 0},
        {"M=8\nK=48", "the batch must agree", 0},
        {"M=8\nK=48\nbatch_size=4", "a row overrides the shared settings", 14},
        {"M=8\ntarget=sm_90a", "a row without a target fits any", 3},
        {"M=20", "a row fits the target that it names", 8},
        {"M=20\ntarget=sm_90a", "and no other", 0},
        {"M=8\nepilogue=swiglu\ngate_up_layout=pairs", "the epilogue selects", 11},
        {"M=8\nepilogue=swiglu\ngate_up_layout=halves", "and so does the layout", 0},
        {"M=8\nuse_bias=true", "and the bias", 0},
        {"M=8\nc_type=bf16\nepilogue=none\nalignment=16\nbatch_size=1", "said defaults agree", 3},
        {"M=30\nb_type=f16\na_alignment=4\nb_alignment=4\nc_alignment=4", "as do synonyms", 18},
        {"M=8\ncta_group=1", "choices do not select", 3},
    };
    for (int i = 0; i < COUNT_OF(lookups); i++)
        is_int(line_found(&table, lookups[i].settings), lookups[i].line, "%s", lookups[i].rule);
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"N=1\nK=1\n[row]\nM=1\n[row]\nM=5\nM_end=5",
         "t:5: row 2: the range [5, 5) is empty; M_end must be greater than M"},
        {"[row]\nM=1\nN=1", "t:1: row 1: a row is chosen by M, N and K; give all three"},
        {"[row]\nM=1\nN=1\nK=1\ntarget=native",
         "t:1: row 1: native is no fixed target; name one, or none for any"},
        {"[row]\nM=1\nM=2", "t:3: M: M is set twice, first on line 2; keep one"},
        {"M=1", "t: has settings but no entry; start each with a line [row]"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        is_str(add_rows(&table, cases[i][0]) ? err.message : NULL, cases[i][1], "refusal %d", i);
    is_int(table.count, 6, "a failure leaves the table as it was");
}

static void test_writing(void)
{
    Text text = {0};
    Table copy = {0};
    for (int i = 0; i < table.count; i++) {
        text_add(&text, "[row]\n");
        config_write(&table.rows[i].config, NULL, &text);
    }
    bool same = !add_rows(&copy, text.data) && copy.count == table.count;
    for (int i = 0; same && i < table.count; i++)
        same = config_hash(&copy.rows[i].config) == config_hash(&table.rows[i].config);
    ok(same, "written rows read back the same");
    ok(line_found(&copy, "M=8\ntarget=sm_80") && !line_found(&copy, "M=20\ntarget=sm_80"),
       "and keep to their targets");
    table_free(&copy);
    text_free(&text);
}

static void test_limit(void)
{
    Text text = {0};
    Table large = {0};
    for (int m = 0; m < TABLE_MAX_ROWS; m++)
        text_printf(&text, "[row]\nM=%d\nN=64\nK=32\n", m);
    ok(!add_rows(&large, text.data), "the largest table is read");
    is_int(line_found(&large, "M=99999"), 4 * 99999 + 1, "its last row is found");
    add_rows(&large, rows);
    is_str(err.message, "t:3: a tuning table may have at most 100000 rows", "one more is refused");
    table_free(&large);
    text_free(&text);
}

int main(void)
{
    if (add_rows(&table, rows))
        bail_out(err.message);
    test_lookups();
    test_refusals();
    test_writing();
    test_limit();
    table_free(&table);
    return done_testing();
}
