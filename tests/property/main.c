/* Property tests: seeded random configs and problems, each held to one mode's property. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/math.h"
#include "src/check/parallel.h"
#include "src/cli/cli.h"
#include "src/config/field.h"
#include "src/config/reader.h"
#include "tests/property/modes.h"
#include "tests/property/pool.h"

#define FEATURE_WORD(name, word, odds) word,
#define FEATURE_LISTED(name, word, odds) " " word

static const char *const feature_words[] = {FEATURES(FEATURE_WORD)};

static struct {
    Mode *mode;
    Where where;
    Target target;
    FeatureMask mask;
    int64_t first;
    bool shrinks, quiet;
} run;

/* Exact sums through an epilogue without approximations leave the GPU no freedom. */
static Draw draw_at(int64_t index)
{
    Draw draw = draw_case((uint64_t)(run.first + index), run.target, run.mask);
    if (run.mode == mode_bits) {
        draw.spec.inputs = INPUTS_INTEGERS;
        if (draw.config.epilogue != EPILOGUE_RELU)
            draw.config.epilogue = AUTO;
    }
    return draw;
}

/* One write, so that workers' lines do not mix. The lines have no numbers, which TAP allows. */
static void print_result(int64_t index, const Draw *draw, bool failed, const char *report)
{
    Subject subject = {.config = draw->config, .one_call = draw->one_call, .where = run.where};
    Text out = {0};
    text_printf(&out, "%s - %s case %" PRId64 "\n", failed ? "not ok" : "ok",
                config_word(FIELD_TARGET, (int)run.target), run.first + index);
    text_add(&out, "# ");
    subject_write_command(&subject, &draw->spec, &out);
    text_add(&out, "\n");
    for (size_t length; failed && *report; report += length + (report[length] != '\0')) {
        length = strcspn(report, "\n");
        text_printf(&out, "# %.*s\n", (int)length, report);
    }
    if ((failed || !run.quiet) && write(STDOUT_FILENO, out.data, out.length) < 0)
        exit(EXIT_CHECK_FAILED);
    text_free(&out);
}

static Outcome run_case(int64_t index)
{
    Draw draw = draw_at(index);
    Result result = run.mode(&draw, run.where);
    bool spoiled = run.where == WHERE_GPU && result.status == SM100EMIT_EDRIVER;
    if (result.failed && run.shrinks && !spoiled) {
        draw = shrink(draw, run.mode, run.where, result.status);
        text_free(&result.report);
        result.report = run.mode(&draw, run.where).report;
    }
    print_result(index, &draw, result.failed, result.report.data ? result.report.data : "");
    text_free(&result.report);
    return (Outcome){result.failed, spoiled, result.tolerance_used};
}

static void mourn_case(int64_t index, const char *cause)
{
    Draw draw = draw_at(index);
    print_result(index, &draw, true, cause);
}

static Status read_features(const Strings *words, unsigned *mask, Error *err)
{
    for (int i = 0; i < words->count; i++) {
        Feature feature = 0;
        while (feature < FEATURE_COUNT && strcmp(words->items[i], feature_words[feature]) != 0)
            feature++;
        if (feature == FEATURE_COUNT)
            return fail(err, SM100EMIT_EARGUMENT, "the features are" FEATURES(FEATURE_LISTED));
        *mask |= 1U << feature;
    }
    return SM100EMIT_OK;
}

static Status read_mode(const char *word, Error *err)
{
    static const struct {
        const char *word;
        Mode *mode;
        Where where;
        unsigned never;
    } modes[] = {
        {"sim", mode_run, WHERE_SIM, 1U << FEATURE_LARGE},
        {"gpu", mode_run, WHERE_GPU, 0},
        {"ptxas", mode_assemble, WHERE_ANY, 1U << FEATURE_ONE_CALL},
        {"bits", mode_bits, WHERE_GPU,
         1U << FEATURE_LARGE | 1U << FEATURE_ONE_CALL | 1U << FEATURE_GATED | 1U << FEATURE_LAYERS},
    };
    for (int i = 0; i < COUNT_OF(modes); i++) {
        if (!strcmp(word, modes[i].word)) {
            run.mode = modes[i].mode;
            run.where = modes[i].where;
            run.mask.never |= modes[i].never & ~run.mask.always;
            return SM100EMIT_OK;
        }
    }
    return fail(err, SM100EMIT_EARGUMENT, "--mode is sim, gpu, ptxas or bits");
}

static Status read_target(const Strings *words, Error *err)
{
    Config config;
    config_init(&config);
    TRY(config_read_words(&config, words->items, words->count, err));
    run.target = config.target;
    if (words->count != 1 || config.line[FIELD_TARGET] == NOT_GIVEN || run.target == TARGET_NATIVE)
        return fail(err, SM100EMIT_EARGUMENT, "name one target, such as target=sm_90a");
    return SM100EMIT_OK;
}

static Status read_options(int argc, char **argv, Pool *pool, Error *err)
{
    const char *mode = "sim";
    const char *numbers[6] = {0};
    static Strings with, without, words;
    const Option options[] = {
        {"count", "N", "cases to run; 100", .value = &numbers[0]},
        {"first", "N", "the first case's seed; 1", .value = &numbers[1]},
        {"jobs", "N", "worker processes; one for each core", .value = &numbers[2]},
        {"timeout", "SECONDS", "after which a case has hung; 120", .value = &numbers[3]},
        {"seconds", "SECONDS", "after which no case is started", .value = &numbers[4]},
        {"max-failures", "N", "after which no case is started; 20", .value = &numbers[5]},
        {"mode", "MODE", "sim or gpu; ptxas to assemble; bits to compare the two", .value = &mode},
        {"with", "FEATURE", "give every case this; may be repeated", .values = &with},
        {"without", "FEATURE", "give no case this; may be repeated", .values = &without},
        {"shrink", NULL, "simplify each failing case", .flag = &run.shrinks},
        {"quiet", NULL, "print only the failures and the summary", .flag = &run.quiet},
        {0},
    };
    const Syntax syntax = {
        .usage = "has property tests: tests/property/random target=TARGET [options]",
        .about = "Features:" FEATURES(FEATURE_LISTED) "\n",
        .options = options,
    };
    TRY(cli_read_options(argc, argv, &syntax, &words, err));
    int64_t *values[] = {&pool->count,        &run.first,     &pool->workers,
                         &pool->case_seconds, &pool->seconds, &pool->max_failures};
    for (int i = 0; i < COUNT_OF(values); i++)
        TRY(cli_integer(options[i].name, numbers[i], 1, INT32_MAX, values[i], err));
    TRY(read_features(&with, &run.mask.always, err));
    TRY(read_features(&without, &run.mask.never, err));
    TRY(read_mode(mode, err));
    return read_target(&words, err);
}

int main(int argc, char **argv)
{
    Pool pool = {
        .count = 100,
        .workers = parallel_cores(),
        .case_seconds = 120,
        .seconds = INT32_MAX,
        .max_failures = 20,
        .run = run_case,
        .mourn = mourn_case,
    };
    Error err;
    run.first = 1;
    Status status = read_options(argc, argv, &pool, &err);
    if (status)
        return cli_finish(status, &err);

    Tally tally = pool_run(&pool);
    int64_t ran = tally.passed + tally.failed;
    printf("1..%" PRId64 "\n# %" PRId64 " passed, %" PRId64 " failed, %" PRId64 " not run", ran,
           tally.passed, tally.failed, pool.count - ran);
    if (tally.tolerance_used > 0)
        printf("; case %" PRId64 " used the most of a tolerance, %.0f%%", run.first + tally.closest,
               100 * tally.tolerance_used);
    printf("\n");
    return tally.failed || !tally.passed ? EXIT_CHECK_FAILED : EXIT_GOOD;
}
