#pragma once

#include "src/plan/builder/planning.h"

extern const FamilyPlanner sm100_planner;
