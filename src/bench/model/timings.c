#include "src/bench/model/timings.h"

#include <stdio.h>
#include <stdlib.h>

#include "src/config/reader.h"
#include "src/plan/gemm/problem.h"
#include "src/plan/select/choose.h"

enum { MOST_PROBLEMS = 1 << 13, MOST_TILINGS = 1 << 18 };

TilingName tiling_name(const Tiling *t)
{
    TilingName name;
    int length =
        snprintf(name.text, sizeof name.text, "%c%dx%dc%d%d%s%s%s", "US"[t->swapped],
                 t -> tile[ROWS], t -> tile[COLUMNS], t -> cluster[ROWS], t -> cluster[COLUMNS],
                 t -> ping_pong ? "p" : "", t->defers ? "d" : "", t->elastic ? "e" : "");
    if (t->depth)
        length +=
            snprintf(name.text + length, sizeof name.text - length, "k%d%s%s%s", t->depth,
                     t->consumers == 4 ? "q" : "", t->in_teams ? "t" : "", t->is_half ? "h" : "");
    if (t->split > 1)
        snprintf(name.text + length, sizeof name.text - length, "%c%d", "/%"[t->in_workspace],
                 t -> split);
    return name;
}

static bool read_tiling(char *word, Tiling *t)
{
    char *at = NULL, *slices = strpbrk(word, "/%"), *time = strchr(word, '='),
         *depth = strchr(word, 'k');
    *t = (Tiling){*word == 'S', strchr(word, 'p'), strchr(word, 'd'), .elastic = strchr(word, 'e')};
    t->tile[ROWS] = (int)strtol(word + 1, &at, 10);
    if (!time || *at != 'x')
        return false;
    t->tile[COLUMNS] = (int)strtol(at + 1, &at, 10);
    int cluster = (int)strtol(at + 1, NULL, 10);
    t->cluster[ROWS] = cluster / 10;
    t->cluster[COLUMNS] = cluster % 10;
    t->depth = depth ? (int)strtol(depth + 1, NULL, 10) : 0;
    t->in_teams = strchr(word, 't');
    t->is_half = strchr(word, 'h');
    t->consumers = strchr(word, 'q') ? 4
                   : t->tile[ROWS] == 3 * WGMMA_ROWS
                       ? 3
                       : 1 + (t->ping_pong || t->in_teams || t->tile[ROWS] > WGMMA_ROWS);
    t->split = slices ? (int)strtol(slices + 1, NULL, 10) : 1;
    t->in_workspace = slices && *slices == '%';
    t->microseconds = strtof(time + 1, NULL);
    *time = '\0';
    int size = cluster / 10 * (cluster % 10) * (t->in_workspace ? 1 : t->split);
    return !strcmp(tiling_name(t).text, word) && t->microseconds > 0 && size > 0 &&
           size <= MAX_CLUSTER_SIZE;
}

Status timed_problem_open(TimedProblem *problem, char *words, Error *err)
{
    Config *config = &problem->config;
    config_init(config);
    config->target = TARGET_SM90A;
    for (char *word = NULL; (word = strtok_r(words, " \n", &words));)
        TRY(config_read_word(config, word, err));
    planning_init(&problem->planning, NULL, config, family_planner(TARGET_SM90A), NULL, err);
    TRY(resolve_problem(&problem->planning));
    problem->workload = workload_of(&problem->planning, size_or_large(config->m));
    return SM100EMIT_OK;
}

static Status read_line(Timings *all, char *line, Error *err)
{
    if (*line == '#' || *line == '\n')
        return SM100EMIT_OK;
    if (*line != ' ' && all->problem_count < MOST_PROBLEMS) {
        all->problems[all->problem_count].first = all->tiling_count;
        return timed_problem_open(&all->problems[all->problem_count++], line, err);
    }
    for (char *word = NULL; (word = strtok_r(line, " \n", &line));) {
        if (!all->problem_count || all->tiling_count == MOST_TILINGS ||
            !read_tiling(word, &all->tilings[all->tiling_count++]))
            return fail(err, SM100EMIT_ECONFIG, "cannot take the timing %s", word);
        all->problems[all->problem_count - 1].count++;
    }
    return SM100EMIT_OK;
}

Status timings_read(Timings *timings, const char *path, Error *err)
{
    *timings = (Timings){calloc(MOST_PROBLEMS, sizeof(TimedProblem)),
                         .tilings = calloc(MOST_TILINGS, sizeof(Tiling))};
    if (!timings->problems || !timings->tilings)
        return fail(err, SM100EMIT_ENOMEM, "out of memory");
    FILE *file = fopen(path, "re");
    if (!file)
        return fail(err, SM100EMIT_EARGUMENT, "cannot read %s", path);
    Status status = SM100EMIT_OK;
    for (char line[512]; !status && fgets(line, sizeof line, file);)
        status = read_line(timings, line, err);
    fclose(file);
    for (int i = 0; !status && i < timings->problem_count; i++)
        if (!timings->problems[i].count)
            status = fail(err, SM100EMIT_ECONFIG, "problem %d of %s has no timings", i + 1, path);
    return status;
}

void timings_free(Timings *timings)
{
    free(timings->problems);
    free(timings->tilings);
}
