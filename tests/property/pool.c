#include "tests/property/pool.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/tap.h"

enum { MAX_WORKERS = 64, IDLE = -1 };

typedef struct {
    pid_t process;
    int64_t running, closest;
    double tolerance_used;
} Worker;

/* In memory that all the processes share. */
typedef struct {
    _Atomic int64_t next, passed, failed;
    time_t deadline;
    Worker workers[MAX_WORKERS];
} Board;

static bool wants_more(const Pool *pool, const Board *board)
{
    return board->next < pool->count && board->failed < pool->max_failures &&
           time(NULL) < board->deadline;
}

static void work(const Pool *pool, Board *board, Worker *self)
{
    Outcome outcome = {0};
    while (!outcome.spoiled && wants_more(pool, board)) {
        int64_t index = board->next++;
        if (index >= pool->count)
            break;
        self->running = index;
        alarm((unsigned)pool->case_seconds);
        outcome = pool->run(index);
        alarm(0);
        self->running = IDLE;
        ++*(outcome.failed ? &board->failed : &board->passed);
        if (outcome.tolerance_used > self->tolerance_used) {
            self->tolerance_used = outcome.tolerance_used;
            self->closest = index;
        }
    }
}

static void start(const Pool *pool, Board *board, Worker *worker)
{
    worker->running = IDLE;
    fflush(stdout);
    pid_t process = fork();
    if (process < 0)
        bail_out("cannot start a worker");
    if (!process) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        work(pool, board, worker);
        exit(0);
    }
    worker->process = process;
}

static void account_for_death(const Pool *pool, Board *board, const Worker *worker, int status)
{
    if (worker->running == IDLE && status) /* such as a sanitizer's report of leaks */
        bail_out("a worker failed between cases");
    if (worker->running == IDLE)
        return;
    const char *cause = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "the worker exited";
    bool hung = WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM;
    pool->mourn(worker->running, hung ? "it hung" : cause);
    board->failed++;
}

Tally pool_run(const Pool *pool)
{
    Board *board =
        mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED)
        bail_out("out of memory");
    board->deadline = time(NULL) + pool->seconds;
    for (int i = 0; i < pool->workers && i < pool->count && i < MAX_WORKERS; i++)
        start(pool, board, &board->workers[i]);

    int status = 0;
    for (pid_t process; (process = wait(&status)) > 0;) {
        Worker *worker = board->workers;
        while (worker->process != process)
            worker++;
        account_for_death(pool, board, worker, status);
        if (wants_more(pool, board))
            start(pool, board, worker);
    }

    Tally tally = {.passed = board->passed, .failed = board->failed};
    for (const Worker *worker = board->workers; worker < board->workers + MAX_WORKERS; worker++) {
        if (worker->tolerance_used > tally.tolerance_used) {
            tally.tolerance_used = worker->tolerance_used;
            tally.closest = worker->closest;
        }
    }
    munmap(board, sizeof *board);
    return tally;
}
