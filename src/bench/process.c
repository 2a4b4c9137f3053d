#include "src/bench/process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    Status (*job)(void *context, Error *err);
    void *context;
    Status status;
    Error err;
} ChildCall;

void *shared_alloc(size_t bytes)
{
    int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void shared_free(void *memory, size_t bytes)
{
    if (memory)
        munmap(memory, bytes);
}

Status process_start(void (*job)(void *context), void *context, pid_t *child, Error *err)
{
    fflush(NULL); /* or both processes would write what is buffered */
    *child = fork();
    if (*child < 0)
        return fail(err, SM100EMIT_ENOMEM, "cannot start a process: %s", strerror(errno));
    if (*child > 0)
        return SM100EMIT_OK;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    job(context);
    fflush(NULL);
    _exit(0);
}

int process_finish(pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

static void make_call(void *context)
{
    ChildCall *call = context;
    call->status = call->job(call->context, &call->err);
}

static Status conclude(const ChildCall *call, int signal, Error *err)
{
    if (signal == SIGALRM)
        return fail(err, SM100EMIT_EDRIVER, "the GPU did not finish its work");
    if (signal)
        return fail(err, SM100EMIT_EINTERNAL, "the process ended: %s", strsignal(signal));
    return call->status ? fail(err, call->status, "%s", call->err.message) : SM100EMIT_OK;
}

Status process_call(Status (*job)(void *context, Error *err), void *context, Error *err)
{
    ChildCall *call = shared_alloc(sizeof *call);
    if (!call)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    *call = (ChildCall){.job = job, .context = context};
    call->status = fail(&call->err, SM100EMIT_EINTERNAL, "the process ended early");
    pid_t child = 0;
    Status status = process_start(make_call, call, &child, err);
    if (!status)
        status = conclude(call, process_finish(child), err);
    shared_free(call, sizeof *call);
    return status;
}
