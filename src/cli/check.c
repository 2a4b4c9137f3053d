/* `sm100emit check`: runs a kernel and compares its output with the host reference. */
#include <inttypes.h>
#include <stdio.h>

#include "emit/emit.h"
#include "src/base/math.h"
#include "src/check/subject.h"
#include "src/cli/cli.h"
#include "src/cli/diff.h"
#include "src/config/field.h"

typedef struct {
    const char *shape, *batch, *inputs, *layout, *seed, *device, *ptx, *golden;
    bool one_call;
} Options;

typedef struct {
    Options options;
    Subject subject;
    Case given; /* the members that the options set */
    Text ptx, golden;
    bool failed;
} Check;

/*
 * For sizes that nothing names: few rows and a long sum; more tiles than the simulator has SMs;
 * and sizes that nothing divides.
 */
static const Case ragged[] = {
    {.m = 7, .n = 200, .k = 1096, .batch = 1},
    {.m = 523, .n = 776, .k = 136, .batch = 1},
    {.m = 131, .n = 331, .k = 587, .batch = 2},
};

/* Past so many products the simulator takes minutes, so it gets the first ragged shape alone. */
static const double SIMULATOR_PATIENCE = 0x1p31;

static Status read_device(const char *text, Where *where, Error *err)
{
    if (text && !strcmp(text, "gpu"))
        *where = WHERE_GPU;
    else if (text && !strcmp(text, "sim"))
        *where = WHERE_SIM;
    else if (text)
        return fail(err, SM100EMIT_EARGUMENT, "--device cannot be '%.40s'; use gpu or sim", text);
    return SM100EMIT_OK;
}

static Status read_case(const Options *options, Case *given, Error *err)
{
    int64_t seed = 0;
    TRY(cli_integer("seed", options->seed, 0, INT64_MAX, &seed, err));
    given->seed = (uint64_t)seed;
    TRY(cli_integer("batch", options->batch, 1, MAX_SIZE, &given->batch, err));
    if (options->shape)
        TRY(case_read_shape(given, options->shape, err));
    if (options->inputs)
        TRY(case_read_inputs(given, options->inputs, err));
    return options->layout ? case_read_layout(given, options->layout, err) : SM100EMIT_OK;
}

static Status read_options(Check *check, Error *err)
{
    const Options *options = &check->options;
    if (options->one_call && (options->ptx || options->golden))
        return fail(err, SM100EMIT_EARGUMENT,
                    "--one-call picks its own kernels, so it takes neither --ptx nor --golden");
    TRY(read_case(options, &check->given, err));
    TRY(read_device(options->device, &check->subject.where, err));
    if (options->golden)
        TRY(cli_read_file(options->golden, &check->golden, err));
    if (options->ptx)
        TRY(cli_read_file(options->ptx, &check->ptx, err));
    check->subject.ptx = check->ptx.data;
    check->subject.one_call = options->one_call;
    return SM100EMIT_OK;
}

static void print_heading(const Check *check)
{
    const Subject *subject = &check->subject;
    const char *target = config_word(FIELD_TARGET, subject->config.target);
    if (subject->kernel)
        printf("kernel  %s\n", sm100emit_kernel_name(subject->kernel));
    if (subject->where == WHERE_GPU)
        printf("device  GPU, %s\n", subject->card.name);
    else
        printf("device  simulator, as %s%s\n", target,
               check->options.device ? "" : ", which no GPU here runs");
}

static Status compare_golden(Check *check, Error *err)
{
    const Text *golden = &check->golden;
    Text *ours = &check->ptx;
    if (!check->options.ptx)
        TRY(emit_ptx(check->subject.plan, ours, err));
    check->failed =
        ours->length != golden->length || memcmp(ours->data, golden->data, ours->length) != 0;
    printf("%s %s\n", check->failed ? "FAILED  the PTX differs from" : "ok      the PTX equals",
           check->options.golden);
    if (check->failed)
        print_differences(golden->data, ours->data);
    return SM100EMIT_OK;
}

static void write_shell_word(const char *word, Text *out)
{
    text_add(out, "'");
    for (; *word; word++)
        text_printf(out, *word == '\'' ? "'\\%c'" : "%c", *word);
    text_add(out, "'");
}

static void write_failure(const Check *check, const Case *spec, const Error *err,
                          const Verdict *verdict, Text *out)
{
    text_add(out, "FAILED  ");
    case_write(spec, out);
    text_add(out, "\n");
    subject_write_failure(&check->subject, err, verdict, out);
    text_add(out, "repeat  ");
    subject_write_command(&check->subject, spec, out);
    if (check->options.ptx) {
        text_add(out, " --ptx ");
        write_shell_word(check->options.ptx, out);
    }
    text_add(out, "\n");
}

/* A kernel that faults has failed the check; any other error is the command's own. */
static Status run_case(const Check *check, const Case *spec, bool *passed, Error *err)
{
    Verdict verdict;
    Text report = {0};
    Status status = subject_check(&check->subject, spec, &verdict, err);
    if (status && status != SM100EMIT_EDRIVER)
        return status;
    *passed = !status && verdict_passed(&verdict);
    if (*passed) {
        text_add(&report, "ok      ");
        case_write(spec, &report);
        text_printf(&report, ": %" PRId64 " elements compared\n", verdict.compared);
    } else {
        write_failure(check, spec, status ? err : NULL, &verdict, &report);
    }
    return cli_flush_text(stdout, &report, err);
}

/* Unless the options say otherwise, integers lie densely and real numbers awkwardly. */
static Status run_shape(const Check *check, Case spec, bool *passed, Error *err)
{
    static const Inputs order[] = {INPUTS_INTEGERS, INPUTS_REAL};
    const Options *options = &check->options;
    const Config *config = &check->subject.config;
    unsigned awkward = ARRANGE_PADDED | (config->use_residual > 0 ? ARRANGE_IN_PLACE : 0) |
                       (config->num_experts > 0 ? ARRANGE_UNEVEN : 0);
    for (int i = 0; i < COUNT_OF(order) && *passed; i++) {
        spec.inputs = order[i];
        if (!options->layout)
            spec.arrangement = spec.inputs == INPUTS_REAL ? awkward : 0;
        if (!options->inputs || spec.inputs == check->given.inputs)
            TRY(run_case(check, &spec, passed, err));
    }
    return SM100EMIT_OK;
}

/* Each size comes from the options, or else the config, or else the ragged shape. */
static Case size_case(const Check *check, const Case *fallback)
{
    static const Contract any_plan = {.n_multiple = 16, .k_multiple = 32};
    const Config *config = &check->subject.config;
    const Contract *contract = check->subject.plan ? &check->subject.plan->contract : &any_plan;
    Case spec = check->given;
    if (!check->options.shape) {
        spec.m = config->m != AUTO ? config->m : fallback->m;
        spec.n = config->n != AUTO ? config->n : ROUND_UP(fallback->n, contract->n_multiple);
        spec.k = config->k != AUTO ? config->k : ROUND_UP(fallback->k, contract->k_multiple);
    }
    if (!check->options.batch)
        spec.batch = config->batch_size != AUTO ? config->batch_size
                     : contract->batched        ? fallback->batch
                                                : 1;
    return spec;
}

static Status run_shapes(Check *check, Error *err)
{
    const Config *config = &check->subject.config;
    bool sized =
        check->options.shape || (config->m != AUTO && config->n != AUTO && config->k != AUTO);
    bool passed = true;
    for (int i = 0; i < (sized ? 1 : COUNT_OF(ragged)) && passed; i++) {
        Case spec = size_case(check, &ragged[i]);
        double products = (double)spec.batch * (double)spec.m * (double)spec.n * (double)spec.k;
        if (i == 0 || check->subject.where == WHERE_GPU || products <= SIMULATOR_PATIENCE)
            TRY(run_shape(check, spec, &passed, err));
    }
    check->failed |= !passed;
    return SM100EMIT_OK;
}

static Status run(Check *check, Error *err)
{
    TRY(read_options(check, err));
    TRY(subject_open(&check->subject, err));
    print_heading(check);
    if (check->options.golden)
        TRY(compare_golden(check, err));
    fflush(stdout);
    return run_shapes(check, err);
}

int command_check(int argc, char **argv)
{
    Check check = {0};
    Options *o = &check.options;
    const Option options[] = {
        {"shape", "MxNxK", "size the problem, leaving the kernel as it is", .value = &o->shape},
        {"batch", "N", "multiply so many pairs of matrices", .value = &o->batch},
        {"device", "gpu|sim", "where to run; the GPU if it runs the target", .value = &o->device},
        {"ptx", "FILE", "run this text under the config's launch contract", .value = &o->ptx},
        {"golden", "FILE", "also compare the PTX with this file", .value = &o->golden},
        {"seed", "N", "of the inputs, and of the simulator's order of events", .value = &o->seed},
        {"inputs", "integers|real", "try only this set", .value = &o->inputs},
        {"layout", "WORD,...", "dense, padded, in_place, broadcast_b, ...", .value = &o->layout},
        {"one-call", NULL, "check the kernel that sm100emit_run picks", .flag = &o->one_call},
        {0},
    };
    const Syntax syntax = {
        .usage = "check [options] [key=value ...]",
        .about = "Runs the kernel that the same words emit, and compares its output with a\n"
                 "reference on the host. With no sizes, it tries a few ragged shapes.\n",
        .options = options,
    };

    Request request;
    Error err;
    Status status = cli_read_request(argc, argv, &syntax, &request, &err);
    if (status)
        return cli_finish(status, &err);
    check.subject = (Subject){.config = request.config, .table = &request.table};
    status = run(&check, &err);
    subject_close(&check.subject);
    table_free(&request.table);
    text_free(&check.ptx);
    text_free(&check.golden);
    return !status && check.failed ? EXIT_CHECK_FAILED : cli_finish(status, &err);
}
