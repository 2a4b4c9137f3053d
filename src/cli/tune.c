/* sm100emit tune */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/math.h"
#include "src/base/text.h"
#include "src/bench/tuning.h"
#include "src/cli/bench_session.h"

typedef struct {
    Session session; /* its cases are the candidates, once they are listed */
    SessionWords words;
    const char *output, *candidates;
    Cases shapes;
} Tune;

static bool output_is_file(const Tune *tune)
{
    return tune->output && strcmp(tune->output, "-") != 0;
}

/* The output file and its rows, if it exists yet. */
static Status read_output(const Tune *tune, Text *text, Table *table, Error *err)
{
    if (!output_is_file(tune) || access(tune->output, F_OK))
        return SM100EMIT_OK;
    TRY(cli_read_file(tune->output, text, err));
    return table_read(table, text->data, text->length, tune->output, err);
}

/* Rewrites the output whole, with this row if there is one, so that it is always a valid table. */
static Status save(const Tune *tune, const Config *row, Error *err)
{
    Table table = {0};
    Text old = {0}, text = {0};
    Status status = read_output(tune, &old, &table, err);
    if (!status && row)
        tuning_add_row(span_of(old.data ? old.data : ""), &table, row, &text);
    if (!status)
        status = cli_write_file(tune->output, row ? &text : &old, err);
    table_free(&table);
    text_free(&old);
    text_free(&text);
    return status;
}

static Status report_progress(const Tune *tune, const BenchCase *cases, const Result *results,
                              int count, const Result *best, Error *err)
{
    Text line = {0};
    int done = (int)(cases - tune->session.cases.items) + count;
    text_printf(&line, "[%3d%%] ", 100 * done / tune->session.cases.count);
    case_write_shape(cases, &line);
    text_printf(&line, " %s: ", cases->group);
    if (result_has_time(results))
        text_printf(&line, "automatic %.2f us, ", result_total_us(results));
    if (best)
        text_printf(&line, "best of %d %.2f us", count, result_total_us(best));
    else
        text_add(&line, "no kernel passed");
    if (best && result_has_time(results))
        text_printf(&line, " (%.3fx)", result_total_us(results) / result_total_us(best));
    text_add(&line, "\n");
    for (int i = 0; i < count; i++) {
        if (results[i].outcome == OUTCOME_FAILED) {
            text_add(&line, "  FAILED ");
            case_write_variant(&cases[i], &line);
            text_printf(&line, ": %s\n", results[i].why);
        }
    }
    return cli_flush_text(stderr, &line, err);
}

static Status keep_winner(void *context, const BenchCase *cases, const Result *results, int count,
                          Error *err)
{
    const Tune *tune = context;
    const Result *best = tuning_winner(results, count);
    if (best) {
        Config row = tuning_row(&cases->config, &best->resolved);
        TRY(save(tune, &row, err));
    }
    return report_progress(tune, cases, results, count, best, err);
}

static void report_automatic(const Session *s)
{
    double log_sum = 0, worst = 1;
    int shapes = 0;
    for (int first = 0, count = 0; first < s->cases.count; first += count) {
        count = cases_of_problem(&s->cases, first);
        const Result *automatic = &s->run->results[first], *best = tuning_winner(automatic, count);
        if (best && result_has_time(automatic)) {
            double ratio = result_total_us(automatic) / result_total_us(best);
            log_sum += log(ratio);
            worst = fmax(worst, ratio);
            shapes++;
        }
    }
    if (shapes > 0)
        fprintf(stderr,
                "automatic takes %.3fx the best's time over %d shapes, and %.3fx at worst\n",
                exp(log_sum / shapes), shapes, worst);
}

static Status run(Tune *tune, bool *passed, Error *err)
{
    Session *s = &tune->session;
    int64_t most = MAX_HEAT - 1;
    TRY(cli_integer("candidates", tune->candidates, 1, most, &most, err));
    s->method.verify = VERIFY_WINNER;
    s->method.cull = true;
    tune->shapes = s->cases;
    s->cases = (Cases){0};
    TRY(bench_find_card(&s->card, err));
    for (int i = 0; i < tune->shapes.count; i++)
        TRY(tuning_add_candidates(&s->method, &s->card, &tune->shapes.items[i], (int)most,
                                  &s->cases, err));
    TRY(save(tune, NULL, err)); /* an output that is no table, or unwritable, is found out now */
    TRY(bench_run(&s->method, &s->card, &s->cases, keep_winner, tune, &s->run, err));
    report_automatic(s);
    *passed = session_conclude(s);
    return SM100EMIT_OK;
}

int command_tune(int argc, char **argv)
{
    Tune tune = {.words.setting = "chained"};
    const Option options[] = {
        SESSION_OPTIONS(tune.words),
        {"candidates", "N", "try only the N likeliest kernels for each shape",
         .value = &tune.candidates},
        {"output", "TABLE", "add the rows to this file, which is rewritten after each shape",
         .value = &tune.output, .letter = 'o', .file = FILE_WRITTEN},
        {0},
    };
    const Syntax syntax = {
        .usage = "tune [options] [key=value ...]",
        .about =
            "Finds the fastest correct kernel for each shape on this GPU, and writes a tuning\n"
            "table for --table. Give M, N and K, or a file of shapes.\n",
        .options = options,
        .native_by_default = true,
        .adds_to_table = true,
    };
    Error err;
    bool passed = true;
    Status status = session_open(&tune.session, argc, argv, &syntax, &tune.words, &err);
    if (!status)
        status = run(&tune, &passed, &err);
    cases_free(&tune.shapes);
    session_close(&tune.session);
    return status || passed ? cli_finish(status, &err) : EXIT_CHECK_FAILED;
}
