/* What only the mma.sync kernel needs to know. */
#ifndef PLAN_SM80_H
#define PLAN_SM80_H

typedef struct {
    int warps;
} Sm80;

#endif
