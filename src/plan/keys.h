/* A key is refused outside the kinds and the families that its row in fields.h names. */
#ifndef PLAN_KEYS_H
#define PLAN_KEYS_H

#include "src/plan/planning.h"

Status refuse_other_kinds_keys(Planning *p);
Status refuse_other_families_keys(Planning *p);

#endif
