#include "src/cli/bench_session.h"

#include "src/base/math.h"
#include "src/bench/race.h"
#include "src/cli/ptxas.h"
#include "src/config/field.h"
#include "src/config/write.h"

static Status read_settings(const char *word, bool *timed, Error *err)
{
    bool both = !strcmp(word, "both");
    timed[SETTING_CHAINED] = both || !strcmp(word, "chained");
    timed[SETTING_ALONE] = both || !strcmp(word, "alone");
    if (timed[SETTING_CHAINED] || timed[SETTING_ALONE])
        return SM100EMIT_OK;
    return fail(err, SM100EMIT_EARGUMENT, "--setting is chained, alone or both, not '%s'", word);
}

static Status read_method(Session *session, const SessionWords *words, Error *err)
{
    Method *method = &session->method;
    int64_t rounds = words->quick ? 3 : 7, turn = words->quick ? 500 : 1200;
    int64_t rotate = 256, budget = 0;
    TRY(read_settings(words->setting, method->timed, err));
    TRY(cli_integer("rounds", words->rounds, 1, MAX_ROUNDS, &rounds, err));
    TRY(cli_integer("turn", words->turn, 1, 1000000, &turn, err));
    TRY(cli_integer("rotate", words->rotate, 0, 4096, &rotate, err));
    TRY(cli_integer("budget", words->budget, 1, INT32_MAX, &budget, err));
    method->skewed = words->routing && !strcmp(words->routing, "skewed");
    if (words->routing && !method->skewed && strcmp(words->routing, "uniform") != 0)
        return fail(err, SM100EMIT_EARGUMENT, "--routing is uniform or skewed, not '%s'",
                    words->routing);
    method->table = &session->request.table;
    method->rounds = (int)rounds;
    method->turn_us = (double)turn;
    method->cull = words->quick;
    method->rotation_bytes = (size_t)rotate << 20;
    method->deadline = budget ? session->began + (double)budget : 0;
    method->assemble = ptxas_assemble;
    return SM100EMIT_OK;
}

static Status read_shapes(Session *session, const char *path, Error *err)
{
    Text text = {0};
    Status status = cli_read_file(path, &text, err);
    if (!status && strlen(text.data) != text.length)
        status = fail(err, SM100EMIT_ECONFIG, "%s is not text", cli_input_name(path));
    if (!status)
        status = cases_read(&session->cases, &session->request.config, text.data,
                            cli_input_name(path), err);
    text_free(&text);
    return status;
}

Status session_open(Session *session, int argc, char **argv, const Syntax *syntax,
                    const SessionWords *words, Error *err)
{
    session->began = seconds_now();
    TRY(cli_read_request(argc, argv, syntax, &session->request, err));
    TRY(read_method(session, words, err));
    for (int i = 0; i < words->shapes.count; i++)
        TRY(read_shapes(session, words->shapes.items[i], err));
    const Config *config = &session->request.config;
    if (words->shapes.count > 0)
        return SM100EMIT_OK;
    if (config->m == AUTO && config->n == AUTO && config->k == AUTO)
        return cases_read(&session->cases, config, USUAL_SHAPES, "the usual shapes", err);
    return cases_add(&session->cases, &(BenchCase){.config = *config}, err);
}

bool session_conclude(const Session *session)
{
    const Run *run = session->run;
    int counts[OUTCOME_COUNT] = {0};
    for (int i = 0; i < run->count; i++)
        counts[run->results[i].outcome]++;
    fprintf(stderr, "cases: %d in %.1f s; %d passed, %d timed unchecked, %d refused, %d failed",
            run->count, seconds_now() - session->began, counts[OUTCOME_PASSED],
            counts[OUTCOME_TIMED], counts[OUTCOME_REFUSED], counts[OUTCOME_FAILED]);
    if (counts[OUTCOME_PENDING])
        fprintf(stderr, ", %d left when time was up", counts[OUTCOME_PENDING]);
    fprintf(stderr, "\nkernels: %d; ptxas made %d in %.1f s, and timing waited %.1f s for them\n",
            run->costs.kernels, run->costs.assembled, run->costs.assembling, run->costs.waiting);
    if (run->costs.restarts)
        fprintf(stderr, "new processes after a fault or a hang: %d\n", run->costs.restarts);
    return counts[OUTCOME_FAILED] == 0;
}

void session_close(Session *session)
{
    bench_run_free(session->run);
    cases_free(&session->cases);
    table_free(&session->request.table);
}

void case_write_shape(const BenchCase *item, Text *out)
{
    const Config *config = &item->config;
    if (config->batch_size > 1)
        text_printf(out, "%d of ", config->batch_size);
    text_printf(out, "%dx%dx%d", config->m, MAX(config->n, 0), config->k);
}

void case_write_variant(const BenchCase *item, Text *out)
{
    const char *separator = "";
    text_add(out, "");
    for (Field field = 0; field < FIELD_COUNT; field++) {
        if (field_info[field].group != GROUP_RESULT && config_is_set(&item->config, field)) {
            text_printf(out, "%s%s=", separator, config_key(field));
            config_write_value(&item->config, field, out);
            separator = " ";
        }
    }
}
