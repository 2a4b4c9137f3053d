#include "src/cli/ptxas.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/math.h"
#include "src/cli/cli.h"

/* A file in memory, which a child process inherits under the same path. */
typedef struct {
    int fd;
    char path[32];
} Scratch;

static Scratch scratch_open(void)
{
    Scratch file = {.fd = memfd_create("ptxas", 0)};
    snprintf(file.path, sizeof file.path, "/dev/fd/%d", file.fd);
    return file;
}

static Status run(char **argv, const Scratch *log, bool *succeeded, Error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, log->fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, log->fd, STDERR_FILENO);
    pid_t child = 0;
    int cause = posix_spawnp(&child, argv[0], &actions, NULL, argv, environ), outcome = 0;
    posix_spawn_file_actions_destroy(&actions);
    if (cause)
        return fail(err, SM100EMIT_EMISSING,
                    "cannot run %.200s: %s; put the CUDA toolkit's bin on the PATH, or set PTXAS",
                    argv[0], strerror(cause));
    *succeeded = waitpid(child, &outcome, 0) == child && outcome == 0;
    return SM100EMIT_OK;
}

/* Quotes the first line that is not a statistic. */
static Status explain_failure(const char *log, Error *err)
{
    while (!strncmp(log, "ptxas info", strlen("ptxas info")) || *log == ' ' || *log == '\n')
        log += MAX(strcspn(log, "\n"), 1);
    bool too_old = strstr(log, "'gpu-name'") || strstr(log, "Unsupported .version");
    return fail(err, too_old ? SM100EMIT_EMISSING : SM100EMIT_EINTERNAL, "ptxas %s: %.*s",
                too_old ? "is too old for this kernel" : "failed", (int)strcspn(log, "\n"), log);
}

static Status assemble(const char *ptx, Scratch *in, Scratch *out, const Scratch *said, Text *cubin,
                       Text *log, Error *err)
{
    if (in->fd < 0 || out->fd < 0 || said->fd < 0 || dprintf(in->fd, "%s", ptx) < 0)
        return fail(err, SM100EMIT_ENOMEM, "cannot make files for ptxas: %s", strerror(errno));
    char target[16], *named = getenv("PTXAS");
    const char *directive = strstr(ptx, "\n.target");
    if (!directive || sscanf(directive, " .target %15[a-z0-9_]", target) != 1)
        return fail(err, SM100EMIT_EARGUMENT, "the PTX has no .target");

    bool succeeded = false;
    char *argv[] = {
        named ? named : "ptxas", "-v", "-arch", target, "-o", out->path, in->path, NULL};
    size_t start = log->length;
    TRY(run(argv, said, &succeeded, err));
    TRY(cli_read_file(said->path, log, err));
    return succeeded ? cli_read_file(out->path, cubin, err)
                     : explain_failure(log->data + start, err);
}

Status ptxas_assemble_logged(const char *ptx, Text *cubin, Text *log, Error *err)
{
    Scratch in = scratch_open(), out = scratch_open(), said = scratch_open();
    Status status = assemble(ptx, &in, &out, &said, cubin, log, err);
    close(in.fd);
    close(out.fd);
    close(said.fd);
    return status;
}

Status ptxas_assemble(const char *ptx, Text *cubin, Error *err)
{
    Text log = {0};
    Status status = ptxas_assemble_logged(ptx, cubin, &log, err);
    text_free(&log);
    return status;
}
