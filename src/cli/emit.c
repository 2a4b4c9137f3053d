/* The commands that print a view of one plan: its PTX, its choices or its launch contract. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/cli/cli.h"
#include "src/cli/ptxas.h"
#include "src/config/field.h"
#include "src/config/write.h"

typedef Status View(const sm100emit_plan *plan, char **text, Error *err);

/* Frees the request. */
static Status render(Request *request, View *view, char **text, Error *err)
{
    sm100emit_plan *plan = NULL;
    const Table *table = request->table.count ? &request->table : NULL;
    Status status = sm100emit_plan_make(&request->config, table, &plan, err);
    table_free(&request->table);
    if (!status)
        status = view(plan, text, err);
    sm100emit_plan_free(plan);
    return status;
}

static Status write_string(const char *path, char *string, Error *err)
{
    return cli_write_file(path, &(Text){.data = string, .length = strlen(string)}, err);
}

static Status write_cubin(const char *path, const char *ptx, Error *err)
{
    if (!path && isatty(STDOUT_FILENO))
        return fail(err, SM100EMIT_EARGUMENT, "a cubin is not for a terminal; add -o FILE");
    Text cubin = {0};
    Status status = ptxas_assemble(ptx, &cubin, err);
    if (!status)
        status = cli_write_file(path, &cubin, err);
    text_free(&cubin);
    return status;
}

static void print_keys(void)
{
    for (Field field = 0; field < FIELD_COUNT; field++) {
        if (field == 0 || (field_info[field].group == GROUP_CHOICE &&
                           field_info[field - 1].group != GROUP_CHOICE))
            puts(field ? "\nKeys that choose how it is computed; the planner fills in the rest:"
                       : "\nKeys that say what is computed:");
        Text values = {0};
        domain_describe(&field_info[field].domain, &values);
        if (!field_is_auto(&config_unsaid, field)) {
            text_add(&values, "; default ");
            config_write_value(&config_unsaid, field, &values);
        }
        printf("  %s = %s\n      %s\n", config_key(field), values.failed ? "" : values.data,
               field_info[field].help);
        text_free(&values);
    }
}

int command_emit(int argc, char **argv)
{
    const char *output = NULL;
    bool cubin = false, version = false;
    const Syntax syntax = {
        .usage = "[COMMAND] [--config FILE] [key=value ...] [OPTION ...]",
        .about = "Writes the GEMM kernel that a config describes, as PTX. For example:\n"
                 "  sm100emit target=sm_90a epilogue=swiglu use_bias=true -o kernel.ptx\n\n"
                 "Commands, each with its own --help:\n"
                 "  explain   show every choice and its reason, or the launch contract\n"
                 "  check     run the kernel and compare it with the host reference\n"
                 "  bench     time kernels beside cuBLASLt\n"
                 "  tune      find the fastest choices and write a tuning table\n"
                 "  sim       run any producer's PTX in the simulator\n\n"
                 "Exit status: 0 good, 1 a check failed, 2 bad input, 3 this machine lacks "
                 "something.\n",
        .options =
            (Option[]){
                {"output", "FILE", "write to FILE", .value = &output, .letter = 'o',
                 .file = FILE_WRITTEN},
                {"cubin", NULL, "assemble the PTX with ptxas", .flag = &cubin},
                {"version", NULL, "show the version", .flag = &version},
                {0},
            },
        .more_help = print_keys,
    };
    Request request;
    Error err;
    Status status = cli_read_request(argc, argv, &syntax, &request, &err);
    if (!status && version) {
        table_free(&request.table);
        return cli_finish(write_string(NULL, PACKAGE_STRING "\n", &err), &err);
    }
    char *ptx = NULL;
    if (!status)
        status = render(&request, sm100emit_plan_ptx, &ptx, &err);
    if (!status)
        status = cubin ? write_cubin(output, ptx, &err) : write_string(output, ptx, &err);
    free(ptx);
    return cli_finish(status, &err);
}

int command_explain(int argc, char **argv)
{
    bool json = false;
    const Syntax syntax = {
        .usage = "explain [--config FILE] [key=value ...] [--json]",
        .about = "Prints a config that gives the same PTX, with the reason for each automatic\n"
                 "choice. `sm100emit --help` lists the keys.\n",
        .options = (Option[]){{"json", NULL, "print the launch contract", .flag = &json}, {0}},
    };
    Request request;
    Error err;
    char *text = NULL;
    Status status = cli_read_request(argc, argv, &syntax, &request, &err);
    if (!status)
        status =
            render(&request, json ? sm100emit_plan_contract : sm100emit_plan_explain, &text, &err);
    if (!status)
        status = write_string(NULL, text, &err);
    free(text);
    return cli_finish(status, &err);
}
