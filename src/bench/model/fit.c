#include "src/bench/model/fit.h"

#include <math.h>
#include <stdlib.h>

/* A tiling counts half as much when it is this far behind the best, as measured and as estimated.
 */
static const double NEAR = 0.06;
/* Past this, an error counts in proportion and not by its square. */
static const double OUTLIER = 0.03;
/* How much a problem's common error counts, which changes no choice. */
static const double COMMON = 0.25;
/* What holds a constant that the timings say little about. */
static const double PRIOR = 2e-5;
static const double STEP = 0.01;

typedef struct {
    Timings *timings;
    float *cost;
    double start[COST_COUNT], at[COST_COUNT]; /* logarithms */
    double *weights, *errors, *slopes;
} Fit;

Choice model_choice(const Timings *timings, const TimedProblem *problem)
{
    const Tiling *first = timings->tilings + problem->first;
    Choice choice = {.estimate = INFINITY};
    for (const Tiling *t = first; t < first + problem->count; t++) {
        float estimate = estimate_time(&problem->workload, t);
        if (estimate < choice.estimate)
            choice = (Choice){t, choice.best, estimate};
        if (!choice.best || t->microseconds < choice.best->microseconds)
            choice.best = t;
    }
    return choice;
}

static void move_to(const Fit *fit, const double *logarithms)
{
    for (int i = 0; i < COST_COUNT; i++)
        fit->cost[i] = (float)exp(logarithms[i]);
}

static void find_errors(const Fit *fit, double *errors)
{
    const Timings *all = fit->timings;
    for (const TimedProblem *p = all->problems; p < all->problems + all->problem_count; p++) {
        double sum = 0, weight = 0;
        for (int i = p->first; i < p->first + p->count; i++) {
            errors[i] =
                logf(estimate_time(&p->workload, &all->tilings[i]) / all->tilings[i].microseconds);
            sum += fit->weights[i] * errors[i];
            weight += fit->weights[i];
        }
        for (int i = p->first; i < p->first + p->count; i++)
            errors[i] -= (1 - COMMON) * sum / weight;
    }
}

static void weigh(const Fit *fit)
{
    const Timings *all = fit->timings;
    for (const TimedProblem *p = all->problems; p < all->problems + all->problem_count; p++) {
        Choice choice = model_choice(all, p);
        double sum = 0;
        for (int i = p->first; i < p->first + p->count; i++) {
            const Tiling *t = &all->tilings[i];
            double behind = logf(fminf(t->microseconds / choice.best->microseconds,
                                       estimate_time(&p->workload, t) / choice.estimate)) /
                            NEAR;
            sum += fit->weights[i] = 1 / (1 + behind * behind);
        }
        for (int i = p->first; i < p->first + p->count; i++)
            fit->weights[i] /= sum * all->problem_count * fmax(fabs(fit->errors[i]) / OUTLIER, 1);
    }
    find_errors(fit, fit->errors);
}

static double loss_at(const Fit *fit, const double *logarithms)
{
    double loss = 0, *errors = fit->slopes;
    move_to(fit, logarithms);
    find_errors(fit, errors);
    for (int i = 0; i < fit->timings->tiling_count; i++)
        loss += fit->weights[i] * errors[i] * errors[i];
    for (int i = 0; i < COST_COUNT; i++)
        loss += PRIOR / COST_COUNT * pow(logarithms[i] - fit->start[i], 2);
    return loss;
}

/* Each row ends with its right-hand side. */
typedef struct {
    double rows[COST_COUNT][COST_COUNT + 1];
} Equations;

static Equations normal_equations(Fit *fit)
{
    ptrdiff_t count = fit->timings->tiling_count;
    Equations eq = {0};
    for (int j = 0; j < COST_COUNT; j++) {
        double *slopes = fit->slopes + j * count;
        fit->at[j] += STEP;
        move_to(fit, fit->at);
        fit->at[j] -= STEP;
        find_errors(fit, slopes);
        for (int i = 0; i < count; i++)
            slopes[i] = (slopes[i] - fit->errors[i]) / STEP;
        for (int other = 0; other <= j; other++) {
            double sum = 0;
            for (int i = 0; i < count; i++)
                sum += fit->weights[i] * slopes[i] * fit->slopes[other * count + i];
            eq.rows[j][other] = eq.rows[other][j] = sum;
        }
        for (int i = 0; i < count; i++)
            eq.rows[j][COST_COUNT] -= fit->weights[i] * slopes[i] * fit->errors[i];
        eq.rows[j][j] += PRIOR / COST_COUNT;
        eq.rows[j][COST_COUNT] -= PRIOR / COST_COUNT * (fit->at[j] - fit->start[j]);
    }
    return eq;
}

/* The matrix is positive definite, so no pivot is needed. */
static void solve(Equations eq, double damping, const double *from, double *to)
{
    for (int j = 0; j < COST_COUNT; j++)
        eq.rows[j][j] += damping;
    for (int j = 0; j < COST_COUNT; j++)
        for (int row = 0; row < COST_COUNT; row++) {
            double factor = row == j ? 0 : eq.rows[row][j] / eq.rows[j][j];
            for (int column = j; column <= COST_COUNT; column++)
                eq.rows[row][column] -= factor * eq.rows[j][column];
        }
    for (int j = 0; j < COST_COUNT; j++)
        to[j] = from[j] + eq.rows[j][COST_COUNT] / eq.rows[j][j];
}

static void improve(Fit *fit)
{
    enum { TRIES = 12 };
    move_to(fit, fit->at);
    weigh(fit);
    Equations eq = normal_equations(fit);
    double loss = loss_at(fit, fit->at), next[COST_COUNT];
    for (int i = 0; i < TRIES; i++) {
        solve(eq, 1e-6 * pow(4, i), fit->at, next);
        if (loss_at(fit, next) < loss) {
            memcpy(fit->at, next, sizeof next);
            break;
        }
    }
    move_to(fit, fit->at);
}

Status fit_costs(Timings *timings, float cost[COST_COUNT], int rounds, Error *err)
{
    size_t count = (size_t)timings->tiling_count;
    double *memory = calloc(count * (COST_COUNT + 2), sizeof *memory);
    if (!memory)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    Fit fit = {timings, cost, .weights = memory, .errors = memory + count,
               .slopes = memory + 2 * count};
    for (int i = 0; i < COST_COUNT; i++)
        fit.start[i] = fit.at[i] = logf(cost[i]);
    for (int i = 0; i < timings->problem_count; i++)
        timings->problems[i].workload.cost = cost;
    while (rounds--)
        improve(&fit);
    free(memory);
    return SM100EMIT_OK;
}
