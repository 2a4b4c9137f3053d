/* `sm100emit sim`: runs any producer's kernel in the simulator. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/math.h"
#include "src/base/text.h"
#include "src/cli/sim.h"
#include "src/sim/sim.h"

enum { MAX_PARAMETER_BYTES = 32768, NEWEST_DRIVER = 99000 };

/* Driver functions that only this command needs. */
CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule module);
CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned count, CUmodule module);
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *bytes);

typedef struct {
    const char *entry, *grid, *block, *cluster, *shared, *sms, *seed;
    bool dependent, lenient;
    Strings buffers, loads, maps, constants, saves;
    Strings operands; /* the file, then the kernel's arguments */
} Words;

typedef struct {
    Definitions names;
    Words words;
    const Driver *driver;
    Text ptx;
    CUcontext context;
    CUmodule module;
    CUfunction function;
    uint8_t parameters[MAX_PARAMETER_BYTES];
    void *arguments[MAX_REPEATS];
} SimRun;

static const char about[] =
    "Runs one kernel of FILE.ptx, from any producer, on a simulated card of its .target, and\n"
    "reports the first race, deadlock or illegal access. Give one ARGUMENT for each parameter:\n"
    "  128  0xff  1.5   a number; negative ones must follow --\n"
    "  a  a+64          a buffer's address, or a tensor map\n"
    "  @FILE            the file's bytes\n"
    "  @FILE,8:a,64:m   a struct, with values at byte offsets; numbers there take 4 bytes\n"
    "A map is NAME=BUFFER,type=bf16,size=512x300,stride=1024,box=64x128[,swizzle=128][,fill=nan]\n"
    "with the innermost dimension first and strides in bytes.\n";

static Status read_words(int argc, char **argv, Words *w, Error *err)
{
    const Option options[] = {
        {"entry", "NAME", "the kernel, if the file has several", .value = &w->entry},
        {"grid", "XxYxZ", "CTAs; 1", .value = &w->grid},
        {"block", "XxYxZ", "threads in a CTA; 1", .value = &w->block},
        {"cluster", "XxYxZ", "CTAs in a cluster, unless the PTX says", .value = &w->cluster},
        {"shared", "BYTES", "dynamic shared memory; 0", .value = &w->shared},
        {"buffer", "NAME=BYTES", "a buffer that nothing has written", .values = &w->buffers},
        {"load", "NAME=FILE", "a buffer that holds the file", .values = &w->loads},
        {"map", "NAME=...", "a tensor map, as above", .values = &w->maps},
        {"save", "NAME=FILE", "write the buffer out afterwards", .values = &w->saves},
        {"dependent", NULL, "a programmatic dependent launch", .flag = &w->dependent},
        {"constant", "NAME", "a dependent launch may read it early", .values = &w->constants},
        {"lenient", NULL, "excuse the known habits of other producers", .flag = &w->lenient},
        {"sms", "N", "SMs on the card; 8", .value = &w->sms},
        {"seed", "N", "orders warps and asynchronous work; 0", .value = &w->seed},
        {0},
    };
    const Syntax syntax = {
        .usage = "sim FILE.ptx [OPTION...] [ARGUMENT...]", .about = about, .options = options};
    TRY(cli_read_options(argc, argv, &syntax, &w->operands, err));
    if (w->operands.count == 0)
        return fail(err, SM100EMIT_EARGUMENT, "sim needs a PTX file; --help says more");
    return SM100EMIT_OK;
}

/* The number in `.target sm_90a`. With 0, the module's reader says what is wrong. */
static int capability_of(const char *ptx)
{
    for (const char *line = ptx; line; line = strchr(line, '\n')) {
        line += strspn(line, " \t\r\n");
        char digits[4];
        if (sscanf(line, ".target sm_%3[0-9]", digits) == 1)
            return (int)strtol(digits, NULL, 10);
    }
    return 0;
}

static Status open_card(SimRun *run, Error *err)
{
    int64_t sms = 0, seed = 0;
    TRY(cli_integer("sms", run->words.sms, 1, 1024, &sms, err));
    TRY(cli_integer("seed", run->words.seed, 0, INT64_MAX, &seed, err));
    int capability = capability_of(run->ptx.data);
    SimOptions options = {
        .major = capability / 10,
        .minor = capability % 10,
        .sm_count = (int)sms,
        .driver_version = NEWEST_DRIVER,
        .seed = (uint64_t)seed,
        .lenient = run->words.lenient,
    };
    TRY(driver_open(DRIVER_SIM, &run->driver, err));
    DRIVER_SYMBOL(run->driver, sm100sim_configure)(&options);
    run->names.driver = run->driver;
    TRY(CU(run->driver, cuDevicePrimaryCtxRetain, (&run->context, 0), err));
    return CU(run->driver, cuCtxSetCurrent, (run->context), err);
}

/* What the driver refuses is bad input. */
static Status accepted(const SimRun *run, CUresult result, Error *err)
{
    if (result == CUDA_SUCCESS)
        return SM100EMIT_OK;
    return fail(err, SM100EMIT_EARGUMENT, "%.200s: %s",
                cli_input_name(run->words.operands.items[0]), run->driver->report());
}

static Status load_function(SimRun *run, Error *err)
{
    const Driver *driver = run->driver;
    if (strlen(run->ptx.data) != run->ptx.length)
        return fail(err, SM100EMIT_EARGUMENT, "the file has a zero byte, so it is not PTX text");
    TRY(accepted(run, driver->cuModuleLoadData(&run->module, run->ptx.data), err));
    if (run->words.entry)
        return accepted(
            run, driver->cuModuleGetFunction(&run->function, run->module, run->words.entry), err);
    unsigned count = 0;
    TRY(accepted(run, DRIVER_SYMBOL(driver, cuModuleGetFunctionCount)(&count, run->module), err));
    if (count != 1)
        return fail(err, SM100EMIT_EARGUMENT, "the file has %u kernels; --entry names one", count);
    return accepted(
        run, DRIVER_SYMBOL(driver, cuModuleEnumerateFunctions)(&run->function, 1, run->module),
        err);
}

static Status each(SimRun *run, const Strings *words,
                   Status (*take)(Definitions *, const char *, Error *), Error *err)
{
    for (int i = 0; i < words->count; i++)
        TRY(take(&run->names, words->items[i], err));
    return SM100EMIT_OK;
}

static Status fill_parameters(SimRun *run, Error *err)
{
    __typeof__(&cuFuncGetParamInfo) describe = DRIVER_SYMBOL(run->driver, cuFuncGetParamInfo);
    const Strings *operands = &run->words.operands;
    size_t count = 0, offset = 0, bytes = 0;
    while (describe(run->function, count, &offset, &bytes) == CUDA_SUCCESS)
        count++;
    if (count != (size_t)operands->count - 1)
        return fail(err, SM100EMIT_EARGUMENT, "the kernel takes %zu arguments, not %d", count,
                    operands->count - 1);
    for (size_t i = 0; i < count; i++) {
        describe(run->function, i, &offset, &bytes);
        run->arguments[i] = &run->parameters[offset];
        TRY(sim_argument(&run->names, operands->items[i + 1], run->arguments[i], bytes, err));
    }
    return SM100EMIT_OK;
}

static Status read_shape(const char *option, const char *text, unsigned shape[3], Error *err)
{
    uint64_t numbers[] = {1, 1, 1};
    bool valid = !text || sim_numbers(sim_piece(text), numbers, COUNT_OF(numbers));
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        valid &= numbers[i] >= 1 && numbers[i] <= UINT_MAX;
        shape[i] = (unsigned)numbers[i];
    }
    if (!valid)
        return fail(err, SM100EMIT_EARGUMENT, "--%s cannot be '%.40s'; use 4, 4x2 or 4x2x1", option,
                    text);
    return SM100EMIT_OK;
}

static Status launch(SimRun *run, Error *err)
{
    enum { FIRST_FAULT = 700, TOO_LARGE = 701, LAST_FAULT = 719 }; /* values of CUresult */
    const Words *words = &run->words;
    const Driver *driver = run->driver;
    unsigned grid[3], block[3], cluster[3];
    int64_t shared = 0;
    TRY(read_shape("grid", words->grid, grid, err));
    TRY(read_shape("block", words->block, block, err));
    TRY(read_shape("cluster", words->cluster, cluster, err));
    TRY(cli_integer("shared", words->shared, 0, INT_MAX, &shared, err));
    TRY(accepted(run,
                 driver->cuFuncSetAttribute(
                     run->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)shared),
                 err));
    TRY(accepted(run,
                 driver->cuFuncSetAttribute(run->function,
                                            CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
                 err));

    CUlaunchAttribute attributes[] = {
        {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
         {.programmaticStreamSerializationAllowed = words->dependent}},
        {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
         {.clusterDim = {cluster[0], cluster[1], cluster[2]}}},
    };
    CUlaunchConfig config = {
        grid[0],  grid[1],          grid[2], block[0],   block[1],
        block[2], (unsigned)shared, NULL,    attributes, words->cluster ? 2 : 1};
    CUresult result = driver->cuLaunchKernelEx(&config, run->function, run->arguments, NULL);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    if (result < FIRST_FAULT || result > LAST_FAULT || result == TOO_LARGE)
        return accepted(run, result, err);
    /* A report can be longer than an error's message. */
    (void)fprintf(stderr, "%s: %s\n", cli_input_name(words->operands.items[0]), driver->report());
    return fail(err, SM100EMIT_EDRIVER, "the kernel failed in the simulator");
}

static Status simulate(SimRun *run, int argc, char **argv, Error *err)
{
    const Words *words = &run->words;
    TRY(read_words(argc, argv, &run->words, err));
    TRY(cli_read_file(words->operands.items[0], &run->ptx, err));
    TRY(open_card(run, err));
    TRY(load_function(run, err));
    TRY(each(run, &words->buffers, sim_buffer, err));
    TRY(each(run, &words->loads, sim_load, err));
    TRY(each(run, &words->maps, sim_map, err));
    TRY(each(run, &words->constants, sim_constant, err));
    TRY(each(run, &words->saves, sim_check_save, err));
    for (int i = 0; i < words->saves.count; i++)
        TRY(cli_spare_input(words->operands.items[0], strchr(words->saves.items[i], '=') + 1, err));
    TRY(fill_parameters(run, err));
    TRY(launch(run, err));
    return each(run, &words->saves, sim_save, err);
}

int command_sim(int argc, char **argv)
{
    SimRun run = {0};
    Error err = {0};
    Status status = simulate(&run, argc, argv, &err);
    if (run.context)
        run.driver->cuDevicePrimaryCtxRelease(0); /* and with it the module and the buffers */
    text_free(&run.ptx);
    return cli_finish(status, &err);
}
