/* The epilogue's terms. A term's row has its tensor declared, passed, prefetched and loaded. */
#pragma once

#include "src/plan/builder/planning.h"

void list_terms(Planning *p);
