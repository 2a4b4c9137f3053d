/* Every case must pass, and every variant of it must be reported, whatever the seed. */
#include "tests/sim/cases.h"

enum { SEEDS = 9 };

/* `wanted` is what the report must contain, or NULL if there must be none. */
static bool holds_for_every_seed(const Case *test, int variant, const char *wanted)
{
    char *body = case_body(test, variant);
    bool holds = true;
    for (uint64_t seed = 0; holds && seed < SEEDS; seed++) {
        Setup setup = case_setup(test, seed);
        Report report;
        Fault fault = harness_run(&setup, body, &report);
        holds = wanted ? fault && report.line > 0 && strstr(report.text, wanted) : !fault;
        if (!holds)
            diag("seed %d: %s", (int)seed, fault ? report.text : "no report");
    }
    free(body);
    return holds;
}

static void check_case(const Case *test)
{
    ok(holds_for_every_seed(test, -1, NULL), "%s", test->name);
    for (int i = 0; i < test->line_count; i++)
        if (test->lines[i][0] == '|')
            ok(holds_for_every_seed(test, i, strstr(test->lines[i], "=> ") + 3), "%s%s", test->name,
               test->lines[i]);
}

int main(void)
{
    for_each_case(check_case);
    return done_testing();
}
