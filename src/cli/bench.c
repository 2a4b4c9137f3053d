/* sm100emit bench */
#include <errno.h>
#include <stdlib.h>

#include "src/base/text.h"
#include "src/bench/latency.h"
#include "src/cli/bench_report.h"

typedef struct {
    Session session;
    SessionWords words;
    Strings variants;
    const char *output, *cublaslt;
    bool json, generic, no_check, no_peer, latency;
    FILE *log; /* `output`, open */
} Bench;

/* It empties the file, so it comes after whatever may refuse the command. */
static Status open_log(Bench *bench, Error *err)
{
    if (!bench->output)
        return SM100EMIT_OK;
    if (!strcmp(bench->output, "-"))
        bench->json = true;
    else if (!(bench->log = fopen(bench->output, "we")))
        return fail(err, SM100EMIT_EARGUMENT, "cannot write %s: %s", bench->output,
                    strerror(errno));
    return SM100EMIT_OK;
}

/* Sends each form where it is wanted, and frees both. */
static Status publish(const Bench *bench, Text *json, Text *table, Error *err)
{
    Text copy = {.failed = json->failed};
    if (bench->log && json->length > 0)
        text_add(&copy, json->data);
    Status status = cli_flush_text(stdout, bench->json ? json : table, err);
    text_free(json);
    text_free(table);
    if (!status && bench->log)
        status = cli_flush_text(bench->log, &copy, err);
    text_free(&copy);
    return status;
}

static Status publish_heat(void *context, const BenchCase *cases, const Result *results, int count,
                           Error *err)
{
    const Bench *bench = context;
    Text json = {0}, table = {0};
    for (int i = 0; i < count; i++) {
        report_json(&bench->session, &cases[i], &results[i], &json);
        report_table_row(&cases[i], &results[i], &table);
    }
    return publish(bench, &json, &table, err);
}

static Status add_with_variants(Cases *cases, const BenchCase *item, const Strings *variants,
                                Error *err)
{
    TRY(cases_add(cases, item, err));
    for (int i = 0; i < variants->count; i++) {
        BenchCase variant = *item;
        TRY(case_apply_words(&variant, variants->items[i], err));
        TRY(cases_add(cases, &variant, err));
    }
    return SM100EMIT_OK;
}

static Status add_variants(Bench *bench, Error *err)
{
    Cases plain = bench->session.cases;
    bench->session.cases = (Cases){0};
    Status status = SM100EMIT_OK;
    for (int i = 0; i < plain.count && !status; i++)
        status = add_with_variants(&bench->session.cases, &plain.items[i], &bench->variants, err);
    cases_free(&plain);
    return status;
}

/* A sweep goes on past a refusal, but a run with nothing else in it was bad input. */
static Status require_a_plan(const Session *session, Error *err)
{
    Plan plan;
    Status status = SM100EMIT_OK;
    for (int i = session->cases.count - 1; i >= 0; i--) {
        const Config *config = &session->cases.items[i].config;
        status = bench_plan(&session->method, &session->card, config, &plan, err);
        if (!status)
            break;
    }
    return status;
}

static Status time_cases(Bench *bench, bool *passed, Error *err)
{
    Session *s = &bench->session;
    Text json = {0}, table = {0};
    TRY(bench_find_card(&s->card, err));
    TRY(require_a_plan(s, err));
    TRY(open_log(bench, err));
    report_json_head(s, &json);
    report_table_head(s, &table);
    TRY(publish(bench, &json, &table, err));
    TRY(bench_run(&s->method, &s->card, &s->cases, publish_heat, bench, &s->run, err));
    if (s->cases.count > 1)
        report_table_summary(s, &table);
    TRY(publish(bench, &json, &table, err));
    *passed = session_conclude(s);
    return SM100EMIT_OK;
}

static void add_figure(Text *json, Text *table, const char *name, double value, const char *unit)
{
    text_printf(json, "{\"figure\": \"sm100emit, %s\", \"value\": %.1f, \"unit\": \"%s\"}\n", name,
                value, unit);
    text_printf(table, "%-40s %8.1f %s\n", name, value, unit);
}

static Status time_latency(Bench *bench, Error *err)
{
    Latency latency;
    Text json = {0}, table = {0};
    setenv("CUDA_CACHE_DISABLE", "1", true);
    TRY(latency_measure(&bench->session.method, &bench->session.cases, &latency, err));
    TRY(open_log(bench, err));
    add_figure(&json, &table, "config to PTX", latency.ptx.median * 1e6, "us");
    add_figure(&json, &table, "config to PTX, slowest", latency.ptx.most * 1e6, "us");
    add_figure(&json, &table, "new kernel to first result", latency.result.median * 1e3, "ms");
    add_figure(&json, &table, "new kernel to first result, slowest", latency.result.most * 1e3,
               "ms");
    add_figure(&json, &table, "cached call on the host", latency.call.median * 1e6, "us");
    add_figure(&json, &table, "cached call on the host, slowest", latency.call.most * 1e6, "us");
    return publish(bench, &json, &table, err);
}

static Status run(Bench *bench, bool *passed, Error *err)
{
    Method *method = &bench->session.method;
    method->generic = bench->generic;
    method->verify = bench->no_check ? VERIFY_NONE : VERIFY_ALL;
    method->peer_library = bench->no_peer ? NULL : bench->cublaslt;
    TRY(add_variants(bench, err));
    return bench->latency ? time_latency(bench, err) : time_cases(bench, passed, err);
}

int command_bench(int argc, char **argv)
{
    Bench bench = {.words.setting = "both", .cublaslt = "libcublasLt.so.13"};
    const Option options[] = {
        SESSION_OPTIONS(bench.words),
        {"also", "WORDS", "time each case with these key=value words too; may be repeated",
         .values = &bench.variants},
        {"generic", NULL, "keep N and K run-time arguments, so that shapes share kernels",
         .flag = &bench.generic},
        {"no-check", NULL, "do not compare results with the reference", .flag = &bench.no_check},
        {"no-peer", NULL, "do not time cuBLASLt", .flag = &bench.no_peer},
        {"cublaslt", "LIBRARY", "load this, not libcublasLt.so.13", .value = &bench.cublaslt},
        {"latency", NULL, "time the host instead: to the PTX, to a first result, and a call",
         .flag = &bench.latency},
        {"json", NULL, "print JSON lines, not a table", .flag = &bench.json},
        {"output", "FILE", "write JSON lines to FILE too", .value = &bench.output, .letter = 'o',
         .file = FILE_WRITTEN},
        {0},
    };
    const Syntax syntax = {
        .usage = "bench [options] [key=value ...]",
        .about = "Times kernels on the GPU, beside cuBLASLt's best algorithm and the floor, and\n"
                 "checks their results. Give M, N and K, or a file of shapes. With neither, it\n"
                 "times " USUAL_SHAPES ".\n",
        .options = options,
        .native_by_default = true,
    };
    Error err;
    bool passed = true;
    Status status = session_open(&bench.session, argc, argv, &syntax, &bench.words, &err);
    if (!status)
        status = run(&bench, &passed, &err);
    if (bench.log)
        fclose(bench.log);
    session_close(&bench.session);
    return status || passed ? cli_finish(status, &err) : EXIT_CHECK_FAILED;
}
