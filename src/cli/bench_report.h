/* The results of `bench`, as a table or as JSON lines. Each function appends whole lines. */
#pragma once

#include "src/cli/bench_session.h"

void report_json_head(const Session *session, Text *out);
void report_json(const Session *session, const BenchCase *item, const Result *result, Text *out);

void report_table_head(const Session *session, Text *out);
void report_table_row(const BenchCase *item, const Result *result, Text *out);

/* Geometric means, for each group and variant, by range of M. */
void report_table_summary(const Session *session, Text *out);
