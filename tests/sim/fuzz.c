/* Damaged kernels get a line and a cause, or run to an end. A crash or a hang fails the test. */
#include "tests/sim/cases.h"

enum { MUTANTS_PER_CASE = 150 };

static unsigned short state[3] = {1, 2, 3};

static size_t below(size_t bound)
{
    return (size_t)nrand48(state) % bound;
}

/* Overwrites a few bytes with a mark, a digit, blanks, or another part of the text. */
static void damage(char *text)
{
    static const char marks[] = "{}[]<>,;:@!|-.%\"/*_0x9\x80";
    size_t length = strlen(text);
    size_t at = below(length);
    size_t from = below(length);
    size_t count = 1 + below(12);
    size_t room = length - (at > from ? at : from);
    count = count < room ? count : room;
    char *digit = strpbrk(text + at, "0123456789");
    size_t kind = below(4);
    if (kind == 0)
        text[at] = marks[below(sizeof marks - 1)];
    else if (kind == 1)
        memset(text + at, ' ', count);
    else if (kind == 2)
        memmove(text + at, text + from, count);
    else if (digit)
        *digit = (char)('0' + below(10));
}

static bool is_explained(const Report *report)
{
    const char *cause = strstr(report->text, ": ");
    return report->fault == FAULT_NONE || (report->line > 0 && cause && cause[2]);
}

static void fuzz_case(const Case *test)
{
    bool explained = true;
    Report report = {0};
    for (int i = 0; explained && i < MUTANTS_PER_CASE; i++) {
        Setup setup = case_setup(test, (uint64_t)i);
        char *body = case_body(test, -1);
        if (i % 2) {
            damage(body);
            harness_run(&setup, body, &report);
        } else { /* the header too, and a text that ends anywhere */
            char *text = harness_text(&setup, body);
            damage(text);
            module_free(module_parse(text, i % 4 ? strlen(text) : below(strlen(text)), &report));
            free(text);
        }
        free(body);
        explained = is_explained(&report);
    }
    if (!ok(explained, "%s", test->name))
        diag("%s", report.text);
}

int main(void)
{
    for_each_case(fuzz_case);
    return done_testing();
}
