/* Programmatic dependent launch. */
#pragma once

#include "src/sim/core/core.h"

/* The two forms of griddepcontrol. */
void overlap_wait(Step *step);
void overlap_launch_dependents(Step *step);

/* Whether no earlier launch can still be writing this global memory. */
bool overlap_allows_reading(const Machine *machine, uint64_t address, size_t bytes);

/* Fails if the access to global memory should have come after griddepcontrol.wait. */
void overlap_check(const Access *access, uint64_t address, size_t bytes);

/* Brings launch->overlap up to date, once the grid has run. */
void overlap_record(const Machine *machine);
