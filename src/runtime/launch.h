/* Launching: the contract's formulas become tensor maps, parameters and grids. */
#pragma once

#include "src/runtime/kernel.h"

/* The problem has passed problem_accept. */
size_t kernel_workspace_size(const LoadedPlan *kernel, const Problem *problem);
Status kernel_launch(const LoadedPlan *kernel, const Problem *problem, Error *err);
