/* A key is refused outside the kinds and the families that its row in fields.h names. */
#pragma once

#include "src/plan/builder/planning.h"

Status refuse_other_kinds_keys(Planning *p);
Status refuse_other_families_keys(Planning *p);
