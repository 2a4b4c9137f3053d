/* From a config to a plan. */
#pragma once

#include "src/plan/spec/plan.h"

/* The config's target is not `native`. `options` may be NULL. */
Status plan_make(Plan *plan, const Config *config, const PlanOptions *options, Error *err);

/* Whether two plans of one operation add up their products in the same order. */
bool plans_sum_alike(const Plan *a, const Plan *b);

/* Configs worth timing for the config's sizes, likeliest first. plan_make may refuse some. */
int plan_candidates(const Config *config, const PlanOptions *options, Config *out, int capacity);
