#pragma once

#include "src/plan/builder/planning.h"

extern const FamilyPlanner sm90_planner;
