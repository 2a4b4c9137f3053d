/* What only the tcgen05 kernel needs to know. */
#ifndef PLAN_SM100_H
#define PLAN_SM100_H

typedef struct {
    int warps;
} Sm100;

#endif
