/* What `bench` and `tune` share: their options, and the cases and method that those describe. */
#pragma once

#include "src/bench/bench.h"
#include "src/cli/cli.h"

/* For a command that is given no sizes. */
#define USUAL_SHAPES "1,16,64,256,1024,4096x4096x4096"

typedef struct {
    Strings shapes;
    const char *setting, *rounds, *turn, *rotate, *routing, *budget;
    bool quick;
} SessionWords;

// clang-format off
#define SESSION_OPTIONS(words)                                                                     \
    {"shapes", "FILE", "take the problems from FILE; may be repeated", .values = &(words).shapes,  \
     .file = FILE_READ},                                                                           \
    {"setting", "WHICH", "time only `chained` or `alone`, or `both`", .value = &(words).setting},  \
    {"quick", NULL, "3 rounds of 500 us, and none for a case 30% behind the best",                 \
     .flag = &(words).quick},                                                                      \
    {"rounds", "N", "take the median of N turns (7)", .value = &(words).rounds},                   \
    {"turn", "US", "let a turn last about US microseconds (1200)", .value = &(words).turn},        \
    {"rotate", "MIB", "read this much before the same weights come again (256)",                   \
     .value = &(words).rotate},                                                                    \
    {"routing", "HOW", "spread tokens over experts: `uniform` or `skewed`",                        \
     .value = &(words).routing},                                                                   \
    {"budget", "SECONDS", "begin no problem after this time", .value = &(words).budget}
// clang-format on

typedef struct {
    Request request;
    Method method;
    Cases cases;
    Card card;
    Run *run;
    double began;
} Session;

/* The session starts as zero, and is closed whether or not this fails. */
Status session_open(Session *session, int argc, char **argv, const Syntax *syntax,
                    const SessionWords *words, Error *err);

/* Says on standard error how the run went. Returns whether no case failed. */
bool session_conclude(const Session *session);
void session_close(Session *session);

/* Appends "MxNxK". */
void case_write_shape(const BenchCase *item, Text *out);

/* Appends the words that set this case apart from others of its problem. */
void case_write_variant(const BenchCase *item, Text *out);
