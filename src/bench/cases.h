/* The list of things to time, and the files that it is read from. */
#pragma once

#include "src/config/config.h"

enum {
    MAX_CASES = 100000,
    MAX_HEAT = 256, /* cases that take turns, and so have their graphs at once */
};

typedef struct {
    Config config;
    char group[32]; /* results are averaged by group */
    int line;       /* of the shapes file; 0 if there is none */
} BenchCase;

/* Zero is the empty list. */
typedef struct {
    BenchCase *items;
    int count, capacity;
} Cases;

/* Refuses a case that lacks a size. */
Status cases_add(Cases *cases, const BenchCase *item, Error *err);
void cases_free(Cases *cases);

/*
 * Adds a case for each line of a shapes file, starting from `base`:
 *
 *     [name] epilogue=swiglu        a group, and words for each of its lines
 *     1,16,64x4096x1024 swapAB=1    MxNxK for one M or several, then words
 *     M=16 N=4096 K=1024            words alone
 *     op M N K experts top_k        the header of a table, whose rows follow
 */
Status cases_read(Cases *cases, const Config *base, const char *text, const char *source,
                  Error *err);

/* Applies blank-separated words, which override whatever the config says. */
Status case_apply_words(BenchCase *item, const char *words, Error *err);

/* Cases of one problem can share their data and their peer. */
bool cases_share_problem(const BenchCase *a, const BenchCase *b);

/* How many cases in a row, up to MAX_HEAT, have the problem of the first. */
int cases_of_problem(const Cases *cases, int first);
