/* Times cases on the GPU, beside cuBLASLt and the floor. doc/performance.md gives the method. */
#pragma once

#include "src/bench/cases.h"
#include "src/bench/workload.h"
#include "src/plan/plan.h"

/* Chained, a call follows another of its own kind. Alone, it follows an ordinary kernel. */
typedef enum { SETTING_CHAINED, SETTING_ALONE, SETTING_COUNT } Setting;

/* Which of a problem's cases are held against the reference. */
typedef enum { VERIFY_ALL, VERIFY_WINNER, VERIFY_NONE } Verify;

typedef Status Assemble(const char *ptx, Text *cubin, Error *err);

typedef struct {
    const Table *table; /* or NULL */
    bool generic;       /* N and K stay run-time arguments, so that shapes share kernels */
    bool timed[SETTING_COUNT];
    int rounds;
    double turn_us; /* about how long one graph runs */
    bool cull;      /* a case far behind its problem's best skips the later rounds */
    size_t rotation_bytes;
    bool skewed;
    Verify verify;
    const char *peer_library; /* NULL for no peer */
    double deadline;          /* by seconds_now(): no problem is begun after it. 0 for none */
    Assemble *assemble;       /* NULL leaves all compiling to the driver */
} Method;

static inline bool method_has_time(const Method *method)
{
    return method->deadline == 0 || seconds_now() < method->deadline;
}

typedef enum {
    OUTCOME_PENDING,
    OUTCOME_TIMED,   /* and not compared with the reference */
    OUTCOME_PASSED,  /* timed, and right */
    OUTCOME_REFUSED, /* by the planner */
    OUTCOME_FAILED,  /* it was wrong, or did not load, launch or end */
    OUTCOME_COUNT,
} Outcome;

/* Times are microseconds a call, or 0 where none was taken. */
typedef struct {
    Outcome outcome;
    char why[512];   /* it was refused, or failed */
    Config resolved; /* every choice that the plan made */
    uint64_t hash;   /* of the plan */
    Work work;
    double us[SETTING_COUNT];
    double peer_us[SETTING_COUNT];
    char peer_why[160]; /* the peer has no time */
} Result;

static inline bool result_has_time(const Result *result)
{
    return result->outcome == OUTCOME_TIMED || result->outcome == OUTCOME_PASSED;
}

/* One figure to rank by. */
static inline double result_total_us(const Result *result)
{
    return result->us[SETTING_CHAINED] + result->us[SETTING_ALONE];
}

/* Hears of the cases of one problem as soon as they are done, in the process that timed them. */
typedef Status Listener(void *context, const BenchCase *cases, const Result *results, int count,
                        Error *err);

typedef struct {
    int kernels, assembled; /* distinct ones; those that ptxas had made when the run ended */
    double assembling,
        waiting; /* seconds that ptxas ran, and that timing stood still for kernels */
    int restarts;
} Costs;

/* Memory that the processes of a run share. */
typedef struct {
    Costs costs;
    int count;
    Result results[];
} Run;

/*
 * The two functions below use the GPU from child processes, so that a kernel that faults or hangs
 * costs one case and not the run. The calling process must not have opened the driver.
 */
Status bench_find_card(Card *card, Error *err);

/* Times the cases in order. Consecutive cases of one problem take turns. */
Status bench_run(const Method *method, const Card *card, const Cases *cases, Listener *listener,
                 void *context, Run **run, Error *err);
void bench_run_free(Run *run);

/* The plan that sm100emit_run() makes for the config's sizes on this card. */
Status bench_plan(const Method *method, const Card *card, const Config *config, Plan *plan,
                  Error *err);
