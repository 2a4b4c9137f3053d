/* A driver that does nothing but count, and takes no lock that could hide a race. */
#pragma once

#include <stdatomic.h>

#include "src/runtime/driver.h"

/* It is an H100. Tests may replace its functions. */
extern Driver idle_driver;
extern atomic_int idle_loads;

/* A dense bf16 problem at addresses that nothing will follow. */
sm100emit_problem idle_problem(int m, int n, int k);

/* Ends the test if the text is refused. */
sm100emit_config *idle_config(const char *text);
