/* The Hopper cost model's workshop. `./dev refit` drives it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/bench/model/fit.h"
#include "src/check/random.h"
#include "src/plan/sm90/fit.h"
#include "src/plan/sm90/search.h"

static const char usage[] =
    "usage: cost_model sweep           problems on the input become lines for `bench --shapes`\n"
    "       cost_model fit TIMINGS     prints the table of costs.h, fitted anew\n"
    "       cost_model report TIMINGS  prints each problem's choice beside its fastest tiling\n";

static void print_case(const char *problem, const Workload *w, const Tiling *t)
{
    printf("%s swapAB=%d block_tile_shape=%dx%dx%d cluster_shape=%dx%dx1 num_consumer=%d "
           "ping_pong=%d defer_stores=%d elastic_tiles=%d num_split_k=%d%s%s\n",
           problem, t->swapped, t->tile[ROWS], t->tile[COLUMNS], depth_of(w, t), t->cluster[ROWS],
           t->cluster[COLUMNS], t->consumers, t->ping_pong, t->defers, t->elastic, t->split,
           t->in_workspace ? " split_in_cluster=0" : "",
           t->is_half ? " ctas_per_sm=2"
           : t->depth ? " ctas_per_sm=1"
                      : "");
}

/* The model's favourites, and then ever fewer of the rest, in case it is wrong about them. */
static Status sweep(Error *err)
{
    enum { FAVOURITES = 10, RANKED = 200 };
    static TimedProblem problem;
    Random random = random_stream(1, 0);
    for (char line[512], words[sizeof line]; fgets(line, sizeof line, stdin);) {
        Tiling ranked[RANKED];
        line[strcspn(line, "\n")] = '\0';
        TRY(timed_problem_open(&problem, strcpy(words, line), err));
        if (problem.config.kind == KIND_GEMM)
            problem.workload = workload_of(&problem.planning, steering_m(problem.workload.tokens));
        bool tries_elastic = problem.config.kind == KIND_GROUPED;
        int count = search_tilings(&problem.workload, tries_elastic, ranked, RANKED);
        for (int i = 0; i < count; i++)
            if (i < FAVOURITES || random_one_in(&random, i / 4))
                print_case(line, &problem.workload, &ranked[i]);
    }
    return SM100EMIT_OK;
}

static Status fit(Timings *timings, Error *err)
{
    enum { ROUNDS = 25 };
#define COST_VALUE(name, value, meaning) (float)(value),
#define COST_TEXTS(name, value, meaning) {#name, meaning},
    static float cost[] = {SM90_COSTS(COST_VALUE)};
    static const char *const texts[][2] = {SM90_COSTS(COST_TEXTS)};
    TRY(fit_costs(timings, cost, ROUNDS, err));
    for (int i = 0; i < COST_COUNT; i++)
        printf("    X(%s, %.4g, \"%s\")%s\n", texts[i][0], cost[i], texts[i][1],
               i + 1 < COST_COUNT ? " \\" : "");
    return SM100EMIT_OK;
}

static void report(const Timings *all)
{
    double regret = 0, error = 0;
    for (const TimedProblem *p = all->problems; p < all->problems + all->problem_count; p++) {
        Choice c = model_choice(all, p);
        float ratio = c.chosen->microseconds / c.best->microseconds;
        regret += logf(ratio) / (float)all->problem_count;
        error += fabsf(logf(c.estimate / c.chosen->microseconds)) / (float)all->problem_count;
        printf("%.3f %dx%dx%d takes %s in %.1f us, estimated %.1f; %s took %.1f, estimated %.1f\n",
               ratio, p->config.m, p->config.n, p->config.k, tiling_name(c.chosen).text,
               c.chosen->microseconds, c.estimate, tiling_name(c.best).text, c.best->microseconds,
               estimate_time(&p->workload, c.best));
    }
    printf(
        "Over %d problems, the choice is %.1f%% slower than the fastest, and its estimate is %.1f%% off.\n",
        all->problem_count, 100 * expm1(regret), 100 * expm1(error));
}

static Status run(int argc, char **argv, Timings *timings, Error *err)
{
    if (argc == 2 && !strcmp(argv[1], "sweep"))
        return sweep(err);
    if (argc != 3 || (strcmp(argv[1], "fit") != 0 && strcmp(argv[1], "report") != 0)) {
        fputs(usage, stderr);
        return fail(err, SM100EMIT_EARGUMENT, "name a command");
    }
    TRY(timings_read(timings, argv[2], err));
    if (!strcmp(argv[1], "fit"))
        return fit(timings, err);
    report(timings);
    return SM100EMIT_OK;
}

int main(int argc, char **argv)
{
    Timings timings = {0};
    Error err;
    Status status = run(argc, argv, &timings, &err);
    if (status)
        fprintf(stderr, "cost_model: %s\n", err.message);
    timings_free(&timings);
    return status != SM100EMIT_OK;
}
